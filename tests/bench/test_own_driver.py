import re
import tomllib

from solscreen.bench.emulators.server import LoopbackServer
from tests.bench.lab import TRUE_MG_ML
from tests.support.command import ROOT


def test_the_manuals_driver_runs_a_titration_through_its_entry_point(
    make_lab, tmp_path, monkeypatch
):
    manual = (ROOT / "docs" / "drivers.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"(?s)```(python|toml)\n(.*?)```", manual))
    [(group, points)] = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    (installed := tmp_path / "drip-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: drip\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\ndrip = {points['drip']}\n")
    (tmp_path / "drip.py").write_text(blocks["python"], encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)

    def pump(connection):
        for command, *microlitres in map(bytes.split, connection.makefile("rb")):
            lab.bench.vial.add(sum(map(int, microlitres)) / 1000)
            answers = {b"PING": b"PONG\n", b"DOSE": b"DONE\n", b"STOP": b"STOPPED\n"}
            connection.sendall(answers[command])

    server, lab = LoopbackServer(pump), make_lab()
    lab.table["pump"] = {"driver": "drip", "port": f"socket://127.0.0.1:{server.port}"}
    lab.change("pump", solvent="ethanol")
    run = lab.go(lab.create())
    server.close()
    assert (run.status, run.warning, lab.bench.vial.liquid_ml) == ("completed", None, 2.25)
    assert run.result.low_mg_ml < TRUE_MG_ML < run.result.high_mg_ml
