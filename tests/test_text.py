import codecs

import pytest

import ecs_cloth as ec
from ecs_cloth.io import toml_text
from ecs_cloth.io.toml_text import read_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
WESTERN = ["crêpe", "é", "Größe", "niño", "œuvre", "þráður", "€5", "È", "l\N{RIGHT SINGLE QUOTATION MARK}été"]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "scene.toml").write_bytes(data)
        return tmp_path / "scene.toml"

    return save


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_a_short_scene_keeps_its_accented_names(saved, encoding):
    for name in WESTERN:
        for end in ("", "\n", "\r\n\x1a"):  # an even number of bytes could pass for UTF-16
            world = ec.load_scene(saved(f"[entities.{name}]\ncloth.grid=[2,2]{end}".encode(encoding)))
            assert world.entity(name) == 1


@pytest.mark.parametrize("encoding", UNICODE)
def test_other_alphabets_and_rules_of_symbols_survive(saved, encoding):
    for words in ("布", "ткань", "łódź", "🧵", "─" * 70, "… " * 40):
        text = f"# {words}\n[entities.a]\n"
        assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize(("encoding", "claimed"), [("utf-8", "cp1252"), ("cp1252", "utf-8"), ("cp1252", "cp1250")])
def test_one_accent_at_the_end_of_a_long_file_counts_for_more_than_a_comment(saved, encoding, claimed):
    text = f"# -*- coding: {claimed} -*-\n" + "# 0.123456\n" * 30_000 + "[entities.crêpe]\n"
    assert read_text(saved(text.encode(encoding))) == text


def test_a_byte_that_windows_leaves_undefined_does_not_change_the_alphabet(saved):
    assert read_text(saved(b"# \x81\n[entities.cr\xeape]\n")).endswith("crêpe]\n")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no entities"),
        (codecs.BOM_UTF8, "no entities"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        ("[entities.a]\n".encode("utf-16")[:-1], "not text"),
    ],
)
def test_what_is_no_scene_is_refused_in_words(saved, data, cause):
    with pytest.raises(ec.FileError, match=cause):
        ec.load_scene(saved(data))


@pytest.mark.parametrize("typed", [r"\\server\share\a.obj", r"\\\\server\\share\\a.obj", "//server/share/a.obj"])
def test_a_network_path_keeps_its_two_slashes(typed):
    assert toml_text.parse(f'file = "{typed}"', "") == {"file": "//server/share/a.obj"}
