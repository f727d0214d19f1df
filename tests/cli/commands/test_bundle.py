import json


def test_the_schema_goes_to_the_output_file(gandalf, tmp_path):
    assert gandalf("bundle", "--schema", "--output", tmp_path / "schema.json").code == 0
    assert "diff" in json.loads((tmp_path / "schema.json").read_text())["required"]
