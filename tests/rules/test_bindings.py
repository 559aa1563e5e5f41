import pytest

from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.bindings import Bindings
from airflow_dq_provider.rules.files import files_named
from airflow_dq_provider.rules.problems import Problems

CLEAN = "# Gates\n订单.load: 订单.yaml\nsales.merge:\n  rules: sales.yaml\n  allow_bypass: [clean, tell]\n"


def read(folder, content, name="bindings.yaml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    bindings, problems = Bindings(folder), Problems()
    found = [bindings.find(key, problems) for key in bindings.keys]
    problems.raise_if_any()
    return {binding.key: (binding.rules, binding.allow_bypass) for binding in found}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "bindings.yaml"),
        (CLEAN, "Bindings.YML"),
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), "bindings.yaml"),
        (CLEAN.encode("utf-16"), "bindings.yaml"),
        (f"---\n---\n{CLEAN}".replace("sales.merge", "---\nsales.merge"), "bindings.yaml"),
        (CLEAN.replace("rules", "Rules").replace("allow_bypass", "ALLOW_BYPASS"), "bindings.yaml"),
    ],
)
def test_as_people_save_it(tmp_path, content, name):
    assert read(tmp_path, content, name) == {
        "订单.load": ("订单.yaml", set()),
        "sales.merge": ("sales.yaml", {"clean", "tell"}),
    }


def test_no_file_and_one_of_comments_bind_nothing(tmp_path):
    assert Bindings(tmp_path).keys == []
    assert read(tmp_path, "# nothing yet\n") == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ": the file is empty: delete it, or write a comment in it"),
        ("a.b: x.yaml\na.b: y.yaml", ":2: the key 'a.b' is repeated"),
        ("a.b: x.yaml\n---\na.b: y.yaml", ":3: the key 'a.b' is repeated"),
        ("bindings:\n  a.b: x.yaml", ":1: 'bindings' is not a dag_id.task_id"),
        ("a.*: x.yaml", ":1: 'a.*' is not a dag_id.task_id"),
        ("- a.b: x.yaml", ":1: write one 'dag_id.task_id: rules.yaml' on each line"),
        ("a.b：x.yaml", "replace the full-width or curly '：'"),
        ("a.b: x.yaml\n  c.d：y.yaml", "replace the full-width or curly '：'"),
        ("a.b: x.yaml\n  c.d:y.yaml", "a.b: rules: 'x.yaml c.d:y.yaml' is not one path"),
        ("a.b:\n\trules: x.yaml", "indent with spaces"),
        (CLEAN.encode("gbk"), "save the file as UTF-8"),
        ("a.b: ~", ":1: a.b: rules: has no value"),
        ("a.b: [x.yaml, y.yaml]", ":1: a.b: rules: must be one path: for several monitors"),
        ('a.b: "x\\0.yaml"', "is not one path"),
        ("a.b:\n  rules: x.yaml\n  allow_bypas: c", ":3: a.b: unknown key 'allow_bypas' (did you mean 'allow_bypass'"),
        ("a.b:\n  allow_bypass: c", ":2: a.b: 'rules' is missing"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(UsageError) as caught:
        read(tmp_path, content)
    assert message in str(caught.value)


def test_a_dangling_link_is_not_an_absent_file(tmp_path):
    (tmp_path / "bindings.yaml").symlink_to(tmp_path / "gone")
    with pytest.raises(UsageError, match="cannot be read"):
        Bindings(tmp_path)


def test_a_folder_that_was_listed_before_shows_its_new_file(tmp_path):
    assert files_named(tmp_path, "bindings", Problems()) == []
    (tmp_path / "Bindings.yml").touch()
    assert files_named(tmp_path, "bindings", Problems()) == [tmp_path / "Bindings.yml"]
