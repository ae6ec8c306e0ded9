// The customer's acceptances and witnessed holds. It follows fieldkit/rules/signoff/witnessing.py.

const ACCEPTANCE_REASON = "Acceptance ";

/** The notes that hold a statement under `key`, oldest first. `invalid` says why one does not count. */
function statements(rack, key, ...fields) {
  const whole = (said) => isObject(said) && [...fields, "name", "company", "remark"].every((one) => isText(said[one]));
  return ordered(rack.ofKind("note").filter((note) => whole(note.data[key]))).map((record) => {
    const said = record.data[key];
    const who = `${said.name} of ${said.company}`;
    const proof = record.endorser ? "signed with their own key" : "name only declared";
    return { record, said, who, told: `${who} (${proof})`, invalid: invalidStatement(rack.trust, record, said) };
  });
}

function invalidStatement(trust, note, said) {
  if (!trust.trusts(note)) return "The laptop that recorded it was revoked.";
  if (note.endorser === null) return "";
  const witness = trust.members.get(note.endorser);
  if (witness?.role !== "witness" || !saw(note, witness.record) || !trust.unrevoked(note.endorser, note)) {
    return "Its key was revoked, or was never a witness's.";
  }
  const own = witness.record.data.witness;
  return own.name === said.name && own.company === said.company ? "" : "Its key is another's.";
}

function acceptances(rack, signoffs) {
  return statements(rack, "acceptance", "signature", "sha256").flatMap((one) => {
    const signoff = signoffs.find(({ record }) => record.id === one.said.signature && saw(one.record, record));
    if (!signoff) return [];
    const named = signoff.document?.sha256 === one.said.sha256;
    return {
      ...one,
      signoff,
      invalid: named ? one.invalid : "It names another file than the sign-off's PDF.",
      title: `Acceptance of ${rack.name} (${signoff.stage}, revision ${signoff.number})`,
      document: rack.documentOf(one.record),
    };
  });
}

/** A sentence for each hold of this run that has a witness. */
function witnessedHolds(rack, run) {
  return statements(rack, "attestation", "attempt").flatMap(({ record, said, told, invalid }) => {
    const hold = rack.attempts.find((one) => one.id === said.attempt && one.data.run === run && saw(record, one));
    if (!hold || invalid) return [];
    return `A pressure hold of ${rack.name} (recorded as ${hold.data.verdict}) was witnessed by ${told}.`;
  });
}
