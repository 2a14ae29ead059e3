"""How every network of the codec learns."""

import torch

_WARM_UP = 0.03


class Optimiser:
    """Muon for the layers' matrices, where it learns faster, and AdamW for the rest."""

    def __init__(self, network: torch.nn.Module, steps: int, rate: float) -> None:
        matrices: list[torch.Tensor] = []
        others: list[torch.Tensor] = []
        for name, tensor in network.named_parameters():
            is_matrix = name.endswith(".weight") and tensor.ndim == 2 and min(tensor.shape) > 4
            (matrices if is_matrix else others).append(tensor)
        self._network, self._steps = network, steps
        optimisers = [
            torch.optim.Muon(matrices, rate, weight_decay=0.01, momentum=0.9),
            torch.optim.AdamW(others, 0.75 * rate, (0.9, 0.98), fused=True),
        ]
        self._schedules = [
            torch.optim.lr_scheduler.LambdaLR(each, self._share_of_rate) for each in optimisers
        ]

    def step(self, loss: torch.Tensor) -> None:
        self._network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        for schedule in self._schedules:
            schedule.optimizer.step()
            schedule.step()

    def _share_of_rate(self, step: int) -> float:
        return min((step + 1) / (_WARM_UP * self._steps), 1 - step / self._steps)
