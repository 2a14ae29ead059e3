import itertools
import threading

import pytest

from serlic_ros import SerlicError, decode, decode_stream, encode, encode_stream
from serlic_ros.codec import Pipeline, encoder
from serlic_ros.codec.pipeline import threads_for_stages
from serlic_ros.simulate import scan

CLOUDS = [scan(frame=i, lines=8 + 24 * (i % 2), columns=200) for i in range(7)]
WAIT_SECONDS = 60


@pytest.mark.parametrize("model", ["general", "none"])
def test_streams_give_the_clouds_that_single_calls_give_in_order(model):
    frames = list(encode_stream(CLOUDS, model=model))
    assert frames[0] == encode(CLOUDS[0], model=model)
    assert list(decode_stream(frames)) == [decode(encode(cloud, model=model)) for cloud in CLOUDS]


def test_a_streams_frames_do_not_depend_on_its_threads(monkeypatch):
    clouds, streams = [scan(frame=i, lines=8, columns=200) for i in range(20)], []
    for threads in (1, 5):
        monkeypatch.setattr(encoder, "threads_for_stages", lambda threads=threads: threads)
        streams.append(list(encode_stream(clouds)))
    assert streams[0] == streams[1]
    assert sum(map(len, streams[0])) < 1.01 * sum(len(encode(cloud)) for cloud in clouds)


def test_a_stream_finds_the_sensor_again_when_that_changes():
    clouds = [scan(lines=16, columns=500), scan(lines=16, columns=613)]
    assert len(list(encode_stream(clouds))[1]) < 1.05 * len(encode(clouds[1]))


def test_a_source_may_reuse_its_buffer():
    def refill():
        points = CLOUDS[0].points.copy()
        for value in range(5):
            points["intensity"] = value
            yield points

    decoded = decode_stream(encode_stream(refill()))
    assert [cloud.points["intensity"].max() for cloud in decoded] == [0, 1, 2, 3, 4]


def test_an_error_reaches_the_caller_in_its_turn():
    frame = encode(CLOUDS[0])
    clouds = decode_stream([frame, frame[:-1], frame])
    assert next(clouds) == decode(frame)
    with pytest.raises(SerlicError, match="checksum"):
        next(clouds)


def test_so_does_the_sources_own_error():
    def source():
        yield CLOUDS[0]
        raise OSError("unplugged")

    frames = encode_stream(source())
    assert next(frames) == encode(CLOUDS[0])
    with pytest.raises(OSError, match="unplugged"):
        next(frames)


def test_a_source_that_blocks_holds_back_no_result():
    delivered = threading.Event()

    def source():
        yield CLOUDS[0]
        assert delivered.wait(WAIT_SECONDS)

    frames = encode_stream(source())
    next(frames)
    delivered.set()
    assert list(frames) == []


def test_an_endless_source_is_read_only_a_little_ahead_and_the_threads_end():
    before, drawn = set(threading.enumerate()), itertools.count()
    frames = encode_stream(CLOUDS[0] for _ in drawn)
    next(frames)
    frames.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(WAIT_SECONDS)
        assert not thread.is_alive()
    assert next(drawn) <= 5 + 3 * threads_for_stages()


def test_the_stages_work_at_the_same_time_and_outlive_an_error():
    together = threading.Barrier(3, timeout=WAIT_SECONDS)

    def stage(position):
        def run(item):
            if item + position == 2:  # items 2, 1 and 0, in stages 0, 1 and 2
                together.wait()
            return item if item != 3 else 1 / 0

        return run

    pipeline = Pipeline([stage(position) for position in range(3)])
    feeder = threading.Thread(
        target=lambda: [*(pipeline.put(i, i) for i in range(5)), pipeline.close()]
    )
    feeder.start()
    outcomes = list(pipeline)
    feeder.join()
    assert [(o.tag, o.value) for o in outcomes] == [(0, 0), (1, 1), (2, 2), (3, None), (4, 4)]
    assert isinstance(outcomes[3].error, ZeroDivisionError)
