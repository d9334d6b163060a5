import re


def test_the_python_example_runs(examples):
    manual = (examples.parents[1] / "docs" / "reconstruction.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec(code, names)
    assert names["result"].answers[0].sequence == "GATTACAGGCTTAACGGATCCAGT"
