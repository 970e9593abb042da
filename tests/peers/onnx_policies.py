"""PyTorch policies of the kinds that people write, for onnx_agreement.py."""
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

STATES, INPUTS, WINDOW, HIDDEN = 6, 2, 8, 16


class Formula(nn.Module):
    """A function of the observations and some weights, with a linear head."""

    def __init__(self, formula: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.formula, self.gain = formula, nn.Parameter(torch.randn(4, STATES) / 3)
        self.head = nn.Linear(formula(torch.ones(1, STATES), self.gain).numel(), INPUTS)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.formula(x, self.gain).reshape(1, -1))


class Handmade(nn.Module):
    """Normalises, slices, joins, skips and clips, as policies written by hand do."""

    def __init__(self) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.randn(STATES))
        self.first, self.second = nn.Linear(8, 16), nn.Linear(16, 16, bias=False)
        self.last = nn.Linear(16, 2 * INPUTS)

    def forward(self, x: Tensor) -> Tensor:
        x = ((x.view(x.size(0), -1) - self.centre) / 1.5).clamp(-2, 2)
        x = torch.cat([x[:, :1].sin(), x[:, 0].cos().unsqueeze(1), x[:, 1:], x[:, -1:] ** 2], dim=1)
        h = self.first(x)
        h = h + self.second(h.relu()) / (h.abs().mean(dim=1, keepdim=True) + 1)
        mean, _ = self.last(h).chunk(2, dim=-1)
        return mean.tanh().clamp(min=-0.5)


def assigned(x: Tensor, gain: Tensor) -> Tensor:
    y = x.clone()
    y[:, 1:3] = x[:, 4:].tanh()
    y[:, 0] = 0.5
    y[..., -1] *= 2
    y[:, [3, 1]] += gain[0, :2]
    return y


def joined(*parts: Tensor) -> Tensor:
    return torch.cat([part.float().reshape(1, -1) for part in parts], dim=1)


FORMULAS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "signed root": lambda x, k: torch.where(x > 0, x.sqrt(), -(-x).sqrt()),
    "K @ x": lambda x, k: joined(k @ x[0], k @ x.T, k @ x.unsqueeze(-1)),
    "expand": lambda x, k: k[:1].expand(x.size(0), -1) * x + x[:, :1].expand(-1, STATES),
    "squeeze": lambda x, k: (x.squeeze(0) * k[0]).unsqueeze(-1).squeeze(-1),
    "atan2": lambda x, k: torch.atan2(x[:, :3], x[:, 3:]),
    "normalize": lambda x, k: joined(functional.normalize(x), functional.normalize(x, p=1)),
    "nan_to_num": lambda x, k: joined(x.sqrt().nan_to_num(0.25),
                                      (x / (x * 0)).nan_to_num(posinf=2, neginf=-3)),
    "assignment": assigned,
    "softmax": lambda x, k: joined((40 * x).softmax(-1), x.view(1, 2, 3).log_softmax(1)),
    "logic": lambda x, k: joined((x > 0) & (x < 1), (x < -1) | ~(x <= 2), (x > 0) ^ (x > 1),
                                 x.round() == 1, x.ceil() != 0, x.masked_fill(x < 0, 0.5)),
    "reductions": lambda x, k: joined(x.amax(1), x.min(1).values, x.norm(dim=1), x.tanh().prod(1),
                                      x.logsumexp(1), x.argmax(1), x.std(1)),
    "angles": lambda x, k: joined((x + 3) % 6 - 3, x.fmod(2), (x / 9).tan(), (x / 20).asin(),
                                  (x / 20).acos()),
    "layout": lambda x, k: joined(x.repeat(1, 2), x.roll(2, 1), x.flip(1), x[:, [4, 0]],
                                  functional.pad(x, (1, 2), value=0.5), torch.stack(x.unbind(1)),
                                  functional.pad(x, (2, 1), "replicate"), *x.split([2, 4], 1),
                                  functional.pad(x, (2, 1), "reflect")),
    "experts": lambda x, k: torch.bmm(x[:, :4].softmax(1).unsqueeze(1), (k * x).unsqueeze(0)),
}


def plain() -> Iterator[tuple[str, nn.Module]]:
    norm = nn.BatchNorm1d(32)
    norm(3 * torch.randn(64, 32) + 1)
    for middle in [nn.Tanh(), nn.ReLU(), nn.ELU(), nn.LeakyReLU(0.2), nn.SiLU(), nn.GELU(),
                   nn.GELU("tanh"), nn.SELU(), nn.CELU(0.5), nn.Mish(), nn.Softplus(), nn.PReLU(32),
                   nn.Hardswish(), nn.Hardtanh(), nn.Softsign(), nn.Sigmoid(), nn.Dropout(),
                   nn.LayerNorm(32), norm]:
        yield type(middle).__name__, nn.Sequential(
            nn.Linear(STATES, 32), middle, nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, INPUTS))
    yield "handmade", Handmade()
    for name, formula in FORMULAS.items():
        yield name, Formula(formula)
    for name, wrap in [("spectral_norm", nn.utils.spectral_norm),
                       ("parametrized", nn.utils.parametrizations.spectral_norm)]:
        spectral = nn.Sequential(wrap(nn.Linear(STATES, 32)), nn.Tanh(), nn.Linear(32, INPUTS))
        spectral(torch.zeros(1, STATES))  # a step of the power iteration, as training would make
        yield name, spectral


class OverWindow(nn.Module):
    """A layer that takes a sequence, on a stack of frames."""

    def __init__(self, layer: nn.Module, width: int) -> None:
        super().__init__()
        self.lift, self.layer = nn.Linear(STATES, HIDDEN), layer
        self.head = nn.Linear(width, INPUTS)

    def forward(self, x: Tensor) -> Tensor:
        x = self.lift(x.view(-1, WINDOW, STATES))
        y = self.layer(x) if isinstance(self.layer, nn.RNNBase) else self.layer(x, x, x)
        return self.head(y[0][:, -1])


class Channels(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.view(-1, STATES, WINDOW)


def windowed() -> Iterator[tuple[str, nn.Module]]:
    """Each takes WINDOW observations in one row."""
    norm = nn.BatchNorm1d(8)
    norm(3 * torch.randn(64, 8, 4) + 1)
    yield "stack", nn.Sequential(nn.Linear(WINDOW * STATES, 64), nn.ELU(), nn.Linear(64, INPUTS))
    yield "Conv1d", nn.Sequential(
        Channels(), nn.Conv1d(STATES, 8, 3, padding=2, dilation=2), nn.ELU(),
        norm, nn.AvgPool1d(3, 1, 1), nn.Conv1d(8, 12, 2, stride=2, groups=2), nn.MaxPool1d(3, 1, 1),
        nn.Conv1d(12, 4, 2, padding="same"), nn.AdaptiveAvgPool1d(1), nn.Flatten(),
        nn.Linear(4, INPUTS))
    yield "GRU, window", OverWindow(nn.GRU(HIDDEN, 8, batch_first=True), 8)
    both_ways = nn.LSTM(HIDDEN, 8, batch_first=True, bidirectional=True)
    yield "LSTM, both ways", OverWindow(both_ways, 16)
    yield "attention", OverWindow(nn.MultiheadAttention(HIDDEN, 2, batch_first=True), HIDDEN)


class Recurrent(nn.Module):
    """Takes its state and returns the next, as Isaac Lab's exporter has it."""

    def __init__(self, core: nn.Module, *shapes: tuple[int, ...]) -> None:
        super().__init__()
        self.core, self.head = core, nn.Linear(HIDDEN, INPUTS)
        self.start = tuple(torch.zeros(shape) for shape in shapes)

    def forward(self, x: Tensor, h: Tensor, c: Tensor | None = None) -> tuple[Tensor, ...]:
        state = h if c is None else (h, c)
        if isinstance(self.core, nn.RNNBase):
            y, after = self.core(x.unsqueeze(0), state)
            y = y.squeeze(0)
        else:
            after = self.core(x, state)
            y = after if c is None else after[0]
        return (self.head(y), after) if c is None else (self.head(y), *after)


def recurrent() -> Iterator[tuple[str, Recurrent]]:
    row, layers = (1, HIDDEN), (2, 1, HIDDEN)
    yield "GRU, 2 layers", Recurrent(nn.GRU(STATES, HIDDEN, 2), layers)
    yield "LSTM, 2 layers", Recurrent(nn.LSTM(STATES, HIDDEN, 2), layers, layers)
    yield "RNN, 2 layers", Recurrent(nn.RNN(STATES, HIDDEN, 2), layers)
    yield "GRUCell", Recurrent(nn.GRUCell(STATES, HIDDEN), row)
    yield "LSTMCell", Recurrent(nn.LSTMCell(STATES, HIDDEN), row, row)
