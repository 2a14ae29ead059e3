"""Every kind of bag, by a name for it."""

import sqlite3
from contextlib import closing

from mcap.writer import CompressionType
from ruamel.yaml import YAML

from samples import write_mcap, write_ros1, write_rosbag2, write_split


def without_definitions(path, messages):
    """The tables of Humble and before."""
    write_rosbag2(path, messages, "SQLITE3")
    with closing(sqlite3.connect(next(path.glob("*.db3")))) as database:
        database.executescript(
            "DROP TABLE message_definitions; DROP TABLE metadata; DROP TABLE schema;"
            "ALTER TABLE topics DROP COLUMN type_description_hash"
        )
    return path


def bare_db3(path, messages):
    return next(write_rosbag2(path.with_suffix(""), messages, "SQLITE3").glob("*.db3"))


KINDS = {
    "plain.mcap": write_mcap,
    "zstd.mcap": lambda *args: write_mcap(*args, compression=CompressionType.ZSTD),
    "lz4.mcap": lambda *args: write_mcap(*args, compression=CompressionType.LZ4),
    "bare.db3": bare_db3,
    "plain.bag": write_ros1,
    "bz2.bag": lambda *args: write_ros1(*args, "BZ2"),
    "lz4.bag": lambda *args: write_ros1(*args, "LZ4"),
    "mcap": write_rosbag2,
    "mcap_file_zstd": lambda *args: write_rosbag2(*args, "MCAP", "FILE"),
    "sqlite": lambda *args: write_rosbag2(*args, "SQLITE3"),
    "sqlite_file_zstd": lambda *args: write_rosbag2(*args, "SQLITE3", "FILE"),
    "sqlite_message_zstd": lambda *args: write_rosbag2(*args, "SQLITE3", "MESSAGE"),
    "sqlite_old": without_definitions,
    "split_mcap": lambda path, all_: write_split(path, [all_[:2], all_[2:]]),
    "split_sqlite": lambda path, all_: write_split(path, [all_[:2], all_[2:]], "SQLITE3"),
}


def description(path):
    return YAML(typ="safe").load(path)["rosbag2_bagfile_information"]
