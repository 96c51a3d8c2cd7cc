import base64
import json
import subprocess

import pytest

from tests import tools
from tests.audit import team

CHECK_ENVELOPE = """
import json, sys
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

data = json.load(sys.stdin)
key = SSlibKey.from_crypto(load_ssh_public_key(sys.argv[1].encode()), data["signatures"][0]["keyid"])
Envelope.from_dict(data).verify([key], 1)
"""


def test_the_attestation_and_the_bundle(ann, run, tmp_path):
    ann.agent("export", "-o", "../run.json", "--bundle", "../run.bundle")
    statement = json.loads(base64.b64decode(json.loads((ann.home / "run.json").read_text())["payload"]))
    assert statement["subject"][0]["digest"]["gitCommit"] == run["head"]
    assert statement["predicate"]["verdict"] == "reviewable"

    assert "private" not in ann.sh("git bundle verify ../run.bundle")
    auditor = team.person(tmp_path / "auditor")
    auditor.sh(f"git clone -q {ann.home}/run.bundle .")
    keys = ("--signers", ann.repo / team.SIGNERS)
    assert auditor.agent("verify", run["id"], *keys)["ok"]
    assert auditor.agent("verify", f"{run['base']}..HEAD", *keys)["ok"]
    assert auditor.agent("fetch", *keys)["fetched"] == [run["id"]]


def test_what_does_not_verify_is_not_exported(ann):
    ann.sh(f"sed -i /^ann/d {team.SIGNERS}")
    assert ann.agent("export")["exit"] == 1


@pytest.mark.slow
def test_securesystemslib_verifies_the_envelope(ann):
    python = tools.pypi("securesystemslib[crypto]==1.6.0") / "python"
    envelope = json.loads(ann.sh("git agent export"))

    def verifies(envelope):
        argv = [python, "-c", CHECK_ENVELOPE, team.key_of(ann)]
        return (
            subprocess.run(argv, input=json.dumps(envelope), text=True, capture_output=True).returncode == 0
        )

    assert verifies(envelope)
    better = base64.b64decode(envelope["payload"]).replace(b"reviewable", b"ready")
    assert not verifies({**envelope, "payload": base64.b64encode(better).decode()})
