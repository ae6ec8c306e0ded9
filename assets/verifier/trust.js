// Whose keys count. It follows fieldkit/rules/engine/trust.py.

function admitsWitness({ kind, data }) {
  const named = isText(data.witness?.name) && isText(data.witness?.company);
  return kind === "setting" && data.name === "witness" && isKey(data.value) && named;
}

class TrustStore {
  constructor(dag) {
    this.dag = dag;
    const records = ordered(dag.records.filter((record) => record.rack === null));
    const founding = (this.founding = records[0]);
    need(
      founding?.kind === "found" &&
        founding.founds === founding.project &&
        founding.endorser === founding.data.supervisor &&
        dag.records.every((record) => record === founding || saw(record, founding)),
      "The records do not lead back to the founding of their project.",
    );
    this.members = new Map(); // by key: its role, name, sponsor and the record that admitted it
    this.admit("laptop", founding.key, founding.person, founding, null);
    this.admit("supervisor", founding.endorser, founding.person, founding, null);
    for (const record of records) {
      const { kind, key, data, endorser } = record;
      if (kind === "join" && (this.is("invite", endorser) || this.is("supervisor", endorser))) {
        this.admit("laptop", key, record.person, record, endorser);
      } else if (["supervisor", "invite"].includes(kind) && this.bySupervisor(record)) {
        this.admit(kind, data.key, String(data.name ?? ""), record, endorser);
      } else if (admitsWitness(record) && this.bySupervisor(record)) {
        this.admit("witness", data.value, `${data.witness.name} of ${data.witness.company}`, record, endorser);
      }
    }
    const stranger = dag.records.find((record) => !this.is("laptop", record.key));
    need(!stranger, `Record ${short(stranger?.id ?? "")} is from a laptop that no supervisor invited.`);
    this.revocations = this.inForce(records.filter((one) => one.kind === "revoke" && this.bySupervisor(one)));
  }

  admit(role, key, name, record, sponsor) {
    if (!this.members.has(key)) this.members.set(key, { role, key, name, record, sponsor });
  }

  is(role, key) {
    return this.members.get(key)?.role === role;
  }

  bySupervisor(record) {
    return this.is("laptop", record.key) && this.is("supervisor", record.endorser);
  }

  /** A key, the key that admitted it, and so on back to the founder's. */
  sponsors(key) {
    return key ? [key, ...this.sponsors(this.members.get(key).sponsor)] : [];
  }

  inForce(claimed) {
    const ofSupervisors = claimed.filter((record) => this.is("supervisor", record.data.key));
    // If two keys revoke each other, both are revoked, so a stolen key cannot save itself.
    const first = ofSupervisors.filter((record) => {
      const counts = (other) => saw(record, other) || !this.sponsors(other.endorser).includes(record.data.key);
      const others = ofSupervisors.filter((other) => other !== record && counts(other));
      return this.unrevoked(record.endorser, record, others);
    });
    const rest = claimed.filter((record) => !ofSupervisors.includes(record));
    return [...first, ...rest.filter((record) => this.unrevoked(record.endorser, record, first))];
  }

  /** Whether the key counted for this record. With no record, whether it still counts. */
  unrevoked(key, record, against = this.revocations) {
    if (key === null) return true;
    // A project-wide record must fare the same in every rack, so no rack's record can keep it.
    const keeps = (id) => record.rack !== null || this.dag.byId.get(id)?.rack === null;
    const kept = (revocation) => record && this.dag.reach(revocation.data.keep.filter(keeps)) & record.bit;
    const member = this.members.get(key);
    return (
      against.every((revocation) => revocation.data.key !== key || kept(revocation)) &&
      this.unrevoked(member.sponsor, member.record, against)
    );
  }

  trusts(record) {
    return this.unrevoked(record.key, record);
  }

  /** Whether the record is trusted, and also signed by a supervisor. */
  endorsed(record) {
    return this.bySupervisor(record) && this.trusts(record) && this.unrevoked(record.endorser, record);
  }
}
