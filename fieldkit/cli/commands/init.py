from fieldkit.actions.project.details import cleaned
from fieldkit.actions.project.key_files import supervisor_key_path
from fieldkit.actions.sync.create import found, refuse_if_taken
from fieldkit.cli import access, console
from fieldkit.rules.records.signing import fingerprint


def command(name: str, /, *, supervisor: str, customer: str = "", order: str = "", zone: str = "") -> None:
    """Start a new project on this laptop.

    Parameters
    ----------
    name
        The project's name.
    supervisor
        The person who signs. Their key is encrypted with a passphrase.
    customer
        The company that the work is for.
    order
        Its order or change number.
    zone
        The time zone of the PDFs, such as Europe/Oslo. By default, UTC.
    """
    folder = console.options.folder
    refuse_if_taken(folder)
    details = cleaned({"customer": customer, "order": order, "zone": zone})
    with found(folder, name, supervisor, access.passphrase(new=True), details=details) as project:
        key = project.state.trust_store.founding.data["supervisor"]
        console.emit(
            {"project": project.id, "name": project.name, "folder": folder, "fingerprint": fingerprint(key)},
            f"Started {project.name} in {folder}",
            f"The supervisor's fingerprint is {fingerprint(key)}. Give it to the customer.",
            f"Keep a copy of {supervisor_key_path(folder, key)}",
            "A lost passphrase ends all signing. Add a second key: fieldkit crew deputy NAME",
            "Next: fieldkit import FILE",
        )
