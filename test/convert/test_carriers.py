"""The user's own model in a converted bag."""

from dataclasses import replace

import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from samples import CLOUDS, COMPRESSED, serialize, typestore, write_own_model
from serlic_ros.cloud import Header, Time
from serlic_ros.convert import compress

TENTHS = {
    "steady": range(57),
    "short": range(3),
    "pauses": [*range(18), *range(50, 53), 90, 120, *range(135, 160, 9)],
}


@pytest.mark.parametrize("stamp_rate", [0, 1, 3])
@pytest.mark.parametrize("name", TENTHS)
def test_every_frame_has_the_model_within_two_seconds(tmp_path, name, stamp_rate):
    with (tmp_path / "a.mcap").open("wb") as stream:
        writer = Writer(stream)
        writer.start("ros2")
        schema = writer.register_schema(serialize(CLOUDS[0])[0], "ros2msg", b"")
        channels = [writer.register_channel(topic, "cdr", schema) for topic in ("/a", "/b")]
        for tenth in TENTHS[name]:
            header = Header(Time(*divmod(stamp_rate * tenth * 10**8, 10**9)))
            for channel in channels[: 1 + (tenth < 15)]:
                writer.add_message(
                    channel, tenth * 10**8, serialize(replace(CLOUDS[0], header=header))[1], 0
                )
        writer.finish()
    model = write_own_model(tmp_path / "own.safetensors")
    compress(tmp_path / "a.mcap", tmp_path / "b.mcap", model=model, verify=False)

    for topic in ("/a/serlic", "/b/serlic"):
        with (tmp_path / "b.mcap").open("rb") as stream:
            messages = [m for *_, m in make_reader(stream).iter_messages([topic])]
        files = [typestore().deserialize_cdr(m.data, COMPRESSED).model.tobytes() for m in messages]
        assert set(files) == {b"", model.read_bytes()}
        carriers = [m.log_time for m, file in zip(messages, files, strict=True) if file]
        assert all(any(0 <= time - m.log_time < 2e9 for time in carriers) for m in messages)
        assert (carriers[0], carriers[-1]) == (0, messages[-1].log_time)
        if (name, topic, stamp_rate) == ("steady", "/a/serlic", 1):
            assert len(carriers) == 7
