// A rack's sign-offs, as far as they follow from who signed what. Readings are not judged here.

/** The code that page one prints for a sign-off. */
async function signoffCode(recordId) {
  const bits = BigInt(`0x${(await sha256(utf8(`S\0${recordId}`))).slice(0, 16)}`);
  const digit = (_, place) => "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[Number((bits >> BigInt(5 * place)) & 31n)];
  return `$S${Array.from({ length: 12 }, digit).join("")}`;
}

class Rack {
  constructor(dag) {
    this.dag = dag;
    this.trust = new TrustStore(dag);
    this.records = dag.records.filter((record) => record.rack);
    this.id = this.records[0].rack;
    this.project = { ...this.trust.founding.data, id: this.trust.founding.project };
    this.attempts = this.ofKind("attempt");
    this.voids = this.ofKind("void");
    const named = this.ofKind("plan").filter((plan) => plan.data.figures.name && this.trust.trusts(plan));
    const latest = named.filter((plan) => !named.some((other) => saw(other, plan)));
    this.names = ordered(latest).map((plan) => plan.data.figures.name); // several if laptops disagree
    this.name = this.names.at(-1) ?? this.id;
  }

  ofKind(kind) {
    return this.records.filter((record) => record.kind === kind);
  }

  stepOf({ data }) {
    const run = this.ofKind("run").find((one) => one.data.number === data.run);
    const procedure = this.dag.byId.get(run?.data.procedure);
    const counts = procedure?.kind === "procedure" && this.trust.endorsed(procedure);
    return counts ? procedure.data.steps.find((step) => step.id === data.step) : undefined;
  }

  titleOf(attempt) {
    return `“${this.stepOf(attempt)?.title ?? attempt.data.step}”`;
  }

  isVoid(attempt) {
    const { step, verdict } = attempt.data;
    return this.voids.some(
      (one) =>
        one.data.attempt === attempt.id &&
        saw(one, attempt) &&
        String(one.data.target ?? [step, verdict]) === String([step, verdict]) &&
        (verdict === "pass" ? this.voidsAPass(one) : this.trust.endorsed(one)),
    );
  }

  /** A revoked laptop's void counts, unless a sign-off by the first rules had set it aside. */
  voidsAPass(record) {
    const setAside = (one) => one.data.source === "signature" && !(one.data.rules > 1) && saw(one, record);
    return this.trust.trusts(record) || (this.trust.is("laptop", record.key) && !this.attempts.some(setAside));
  }

  /** The attempts that failed or were inconclusive, and are not void. */
  get setbacks() {
    return this.attempts.filter((attempt) => attempt.data.verdict !== "pass" && !this.isVoid(attempt));
  }

  /** The PDF of a signature or an acceptance. It counts only from the laptop that recorded that. */
  documentOf({ id, key }) {
    const holds = (one) => one.data.signature === id && one.key === key && one.files.length;
    return this.ofKind("document").findLast(holds)?.files[0];
  }

  /** Every sign-off, oldest first. */
  async signoffs() {
    const found = [];
    const endorsed = this.attempts.filter((one) => one.endorser && one.data.verdict === "pass");
    for (const record of ordered(endorsed.filter((one) => this.stepOf(one)?.kind === "sign"))) {
      const { run } = record.data;
      const stage = this.stepOf(record).role;
      const earlier = found.filter((one) => one.stage === stage && one.run === run && saw(record, one.record));
      const number = earlier.length + 1;
      found.push({
        record,
        run,
        stage,
        number,
        title: `Sign-off of ${this.name}${run > 1 ? `, run ${run}` : ""}: ${stage}, revision ${number}`,
        code: await signoffCode(record.id),
        lapsed: this.lapsed(record),
        document: this.documentOf(record),
      });
    }
    return found;
  }

  /** Why a signature no longer holds, or "". fieldkit knows further reasons, which need its rules. */
  lapsed(signature) {
    const { trust } = this;
    if (!trust.endorsed(signature)) return "Its signer's key was revoked, or was never a supervisor's.";
    if (this.isVoid(signature)) return "The signature was voided.";
    if (this.ofKind("run").some((run) => run.data.number > signature.data.run && trust.endorsed(run))) {
      return "The rack has begun a new run since.";
    }
    const { setbacks } = this;
    const covered = (signature.data.covers ?? []).map((id) => this.dag.byId.get(id));
    // Two crews may both have passed a step, and it is enough that one of them had seen its fail.
    const retested = (setback) => covered.some((one) => one && sameTask(one, setback) && saw(one, setback));
    for (const pass of covered) {
      if (pass?.kind !== "attempt" || pass.data.verdict !== "pass" || !saw(signature, pass)) {
        return "It covers a result that is not a pass in its records.";
      }
      const counts = pass.data.source === "waiver" ? trust.endorsed(pass) : trust.trusts(pass);
      if (!counts) return `The pass of ${this.titleOf(pass)} is by a key that was revoked, or had no right to it.`;
      if (this.isVoid(pass)) return `The pass of ${this.titleOf(pass)} was voided.`;
      if (setbacks.some((other) => sameTask(other, pass) && !retested(other))) {
        return `${this.titleOf(pass)} did not pass when it was tried again.`;
      }
    }
    return "";
  }

  /** What the reader should look into, though nothing is altered. */
  warnings(signoff) {
    return [...this.unanswered(signoff), ...this.since(signoff)];
  }

  /** A warning about later records that may supersede a sign-off. Whether they do takes fieldkit's rules. */
  since({ record }) {
    const covered = new Set((record.data.covers ?? []).map((id) => taskOf(this.dag.byId.get(id))));
    const kinds = { punch: "a punch item of grade A", replace: "a replaced part", recall: "a recall" };
    const words = (one) => (one.kind === "attempt" && covered.has(taskOf(one)) ? "a step done again" : kinds[one.kind]);
    const later = new Set(this.dag.records.filter((one) => !saw(record, one)).map(words).filter(Boolean));
    if (!later.size) return [];
    return [`Recorded since it was signed: ${[...later].join(", ")}. Ask whether the sign-off still holds.`];
  }

  /** A warning about the steps whose fail, in the run of this sign-off, no pass or waiver follows. */
  unanswered(signoff) {
    const passes = this.attempts.filter((one) => one.data.verdict === "pass" && this.trust.trusts(one));
    const answers = (fail) => (pass) => sameTask(pass, fail) && saw(pass, fail) && !this.isVoid(pass);
    const open = this.setbacks.filter((one) => one.data.run === signoff.run && !passes.some(answers(one)));
    const titles = [...new Set(open.map((one) => this.titleOf(one)))];
    return titles.map((title) => `${title} failed or was inconclusive, and no later pass or waiver is recorded.`);
  }
}

const taskOf = ({ data }) => JSON.stringify([data.run, data.step, data.item]);
const sameTask = (first, second) => taskOf(first) === taskOf(second);
