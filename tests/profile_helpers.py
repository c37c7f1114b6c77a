"""Texts and file helpers for the tests of training."""

MEDICINE = "The patient took 10 mg of lisinopril. Her café visit wasn't long. She felt well."
LAW = "The court denied the motion. The plaintiff appealed. The verdict stood. Costs were paid."


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
