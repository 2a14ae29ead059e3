import pytest

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.common.parameter_file import ParameterFile

NODE = ("robot/left", "serlic_encoder", "serlic_encoder_front")


def file_of(folder, *sections):
    """Each section sets `precision` to its own place in the file, and a parameter of its own."""
    lines = [
        f"{name}: {{ros__parameters: {{precision: {place}, p{place}: 1}}}}"
        for place, name in enumerate(sections)
    ]
    (folder / "p.yaml").write_text("\n".join(lines))
    return ParameterFile(str(folder / "p.yaml"))


@pytest.mark.parametrize(
    "name",
    [
        "serlic_encoder",
        "/serlic_encoder_front",
        "/robot/left/serlic_encoder",
        "/**/serlic_encoder",
        "/robot/*/serlic_encoder_front",
    ],
)
def test_a_section_for_the_node_applies_in_its_namespace(tmp_path, name):
    file = file_of(tmp_path, "/**", name, "serlic_decoder", "/*/serlic_decoder")
    assert file.for_node(*NODE) == {"precision": 1, "p0": 1, "p1": 1}
    assert file.unused_sections("serlic_encoder") == []


def test_the_section_that_names_the_node_best_wins(tmp_path):
    file = file_of(tmp_path, "serlic_encoder_front", "serlic_encoder", "/**")
    assert file.for_node(*NODE)["precision"] == 0


def test_a_section_for_another_encoder_is_reported_and_alone_is_refused(tmp_path):
    file = file_of(tmp_path, "/**", "/other/serlic_encoder")
    assert file.for_node(*NODE)["precision"] == 0
    assert file.unused_sections("serlic_encoder") == ["/other/serlic_encoder"]
    file = file_of(tmp_path, "serlic_encoder_rear")
    assert file.for_node(*NODE) == {}
    with pytest.raises(SerlicError, match="serlic_encoder_rear fits no node"):
        file.unused_sections("serlic_encoder")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        (b"/**: [", "line 1"),
        (b"\xff\x00", "character"),
        (b"precision: 0", "at /precision"),
        (b"ros__parameters: {precision: 0}", "a node's name above"),
        (b"/**: {ros_parameters: {precision: 0}}", "ros__parameters"),
        (b"/**: {ros__parameters: {precision: }}", "precision has no value"),
    ],
)
def test_a_malformed_file_gets_one_line_with_the_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "p.yaml").write_bytes(text)
    with pytest.raises(SerlicError, match=cause) as error:
        ParameterFile(str(tmp_path / "p.yaml"))
    assert "\n" not in str(error.value)
