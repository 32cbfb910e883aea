import pytest

from fadecast.errors import InputError
from fadecast.settings import load_settings


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "fadecast.toml").write_bytes(text.encode())
        return load_settings(tmp_path / "fadecast.toml")

    return load


def test_a_file_from_notepad_with_words_in_any_case_is_read(load):
    text = 'log_level = "INFO"\nsecurity_protocol = "ssl"\nprefix = "Info"\n[light]\nmode = "Back to original"\n'
    settings = load("\ufeff" + text.replace("\n", "\r\n"))
    assert (settings.log_level, settings.security_protocol, settings.prefix) == ("info", "SSL", "Info")
    assert settings.light.mode == "back-to-original"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('prefix =\u00a0"a."', "line 1.*no-break spaces"),
        ("prefix = “a.”", "curly quotes"),
        ('log_level = "loud"', "log_level: Input should be"),
        ("[light]\ntreshold = 0.8", "light.treshold"),
        ("[light]\nthreshold = 80", "light.threshold"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)
