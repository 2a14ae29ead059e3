import numpy as np
import pytest

from serlic_ros.model.travel import ModelSchedule


@pytest.mark.parametrize("rate", [0.2, 0.6, 1.01, 3, 10, 100])
def test_any_two_seconds_with_a_message_hold_the_model(rate):
    times, schedule = np.arange(200) / rate, ModelSchedule()
    carriers = np.array([time for time in times if schedule.is_due(time)])
    assert carriers[0] == 0
    assert len(carriers) == len(times) or np.diff(carriers).max() < 2
    assert len(carriers) <= 1 + times[-1]


def test_each_clock_counts_and_may_jump_back():
    schedule = ModelSchedule()
    times = [(0, 50), (0.1, 50.5), (0.2, 51), (0.3, 7), (0.4, 7), (1.3, 7)]
    assert [schedule.is_due(*pair) for pair in times] == [True, False, True, True, False, True]
