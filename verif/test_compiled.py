import os

from phylocore.compiled import drop_stale_code


def test_an_edit_anywhere_drops_older_compiled_code(tmp_path):
    times = {"rtl/registers.py": 20, "host/program.py": 5, "host/cache/old.nbi": 10, "sim/cache/new.nbi": 30}
    for name, time in times.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time, time))
    drop_stale_code(tmp_path)
    assert [path.name for path in tmp_path.rglob("*.nbi")] == ["new.nbi"]
