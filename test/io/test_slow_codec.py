import time

from samples import CLOUDS, drive, stored, write_mcap
from serlic_ros import codec
from serlic_ros.convert import compress, decompress


def test_a_codec_slower_than_the_bag_reader_loses_no_message(tmp_path, monkeypatch):
    def slowed(work):
        def call(self, item):
            time.sleep(0.01)
            return work(self, item)

        return call

    for kind in (codec.Encoder, codec.Decoder):
        monkeypatch.setattr(kind, "__call__", slowed(kind.__call__))
    bag = write_mcap(tmp_path / "a.mcap", drive(CLOUDS * 10))
    (result,) = compress(bag, tmp_path / "b.mcap", precision=0, threads=2, verify=False).results
    decompress(tmp_path / "b.mcap", tmp_path / "c.mcap", threads=2)
    assert (result.frames, result.messages) == (30, 60)
    assert stored(tmp_path / "c.mcap") == stored(bag)
