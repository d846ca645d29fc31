"""Small PyTorch models, written in the ways that people write them."""

import math
from typing import List, Optional, Tuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

N, T, FEATURES, H, IDS, CLASSES = 3, 8, 5, 6, 11, 4
MODELS = {}


def numbers():
    return (torch.randn(N, T, FEATURES),)


def ids():
    x = torch.randint(1, IDS, (N, T))
    x[0, 4:] = x[2, 6:] = 0
    return (x,)


def with_lengths():
    x = ids()[0]
    return x, (x > 0).sum(1)


def model(inputs=numbers, **modules):
    """Registers a class. Each keyword makes one of its modules. `layout` orders our data's axes as it takes them."""
    def register(cls):
        def make():
            net = cls()
            for name, part in modules.items():
                setattr(net, name, part())
            for key, value in net.state_dict().items():
                if value.is_floating_point():
                    value.copy_(torch.rand(value.shape) + (0.5 if "running_var" in key else -0.5))
            return net.eval(), inputs()
        MODELS[cls.__name__] = make
        return cls
    return register


def lstm(inputs=FEATURES, **options):
    return lambda: nn.LSTM(inputs, H, **{"batch_first": True, **options})


def gru(inputs=FEATURES, **options):
    return lambda: nn.GRU(inputs, H, **{"batch_first": True, **options})


def linear(inputs=H, outputs=CLASSES, **options):
    return lambda: nn.Linear(inputs, outputs, **options)


def embedding():
    return nn.Embedding(IDS, FEATURES, padding_idx=0)


@model(rnn=lstm(num_layers=2, dropout=0.3), fc=linear())
class ZeroState(nn.Module):
    def forward(self, x):
        h0 = torch.zeros(2, x.size(0), self.rnn.hidden_size).to(x.device)
        c0 = torch.zeros(2, x.size(0), self.rnn.hidden_size).requires_grad_()
        out, _ = self.rnn(x, (h0.detach(), c0.detach()))
        return self.fc(out[:, -1, :])


@model(ids, emb=embedding, rnn=lstm(num_layers=2, bidirectional=True), drop=nn.Dropout, fc=linear(2 * H, 1))
class Sentiment(nn.Module):
    def forward(self, text):
        _, (hidden, _) = self.rnn(self.drop(self.emb(text.long())))
        return torch.sigmoid(self.fc(self.drop(torch.cat((hidden[-2, :, :], hidden[-1, :, :]), dim=1)))).squeeze(1)


@model(rnn=gru(batch_first=False), head=lambda: nn.Sequential(
    nn.LayerNorm(H), nn.Linear(H, 7), nn.BatchNorm1d(7), nn.LeakyReLU(0.2), nn.Dropout(), nn.Linear(7, 7), nn.GELU(),
    nn.Linear(7, 7), nn.SiLU(), nn.Linear(7, 7), nn.ELU(), nn.Linear(7, 7), nn.ReLU(inplace=True), nn.Linear(7, 3),
    nn.LogSoftmax(1)))
class DeepHead(nn.Module):
    def forward(self, x):
        return self.head(self.rnn(x.permute(1, 0, 2))[1].squeeze(0))


@model(rnn=lambda: nn.RNN(FEATURES, H, 2, "relu", bias=False, batch_first=True), fc=linear(T * H))
class Flattened(nn.Module):
    def forward(self, x):
        out, _ = self.rnn(x)
        return F.softmax(self.fc(out.contiguous().view(out.shape[0], -1)), dim=-1)


@model(ids, emb=embedding, rnn=lstm(), fc=linear(H, IDS))
class Tagger(nn.Module):
    def forward(self, x):
        batch, steps = x.size()
        out = self.rnn(self.emb(x))[0].reshape(-1, self.rnn.hidden_size)
        return F.log_softmax(self.fc(out), dim=1).view(batch, steps, -1)


@model(conv=lambda: nn.Sequential(nn.Conv1d(FEATURES, 4, 3, padding=1), nn.BatchNorm1d(4), nn.ReLU(), nn.MaxPool1d(2),
                                  nn.Conv1d(4, 4, 3, padding="same")), rnn=gru(4), fc=linear())
class Convolved(nn.Module):
    def forward(self, x):
        assert x.dim() == 3 and x.size(1) > 2, "too short"
        return self.fc(self.rnn(self.conv(x.transpose(1, 2)).transpose(1, 2))[0].mean(dim=1))


@model(lambda: (torch.randn(N, T),), rnn=lstm(1), fc=linear(H, 1))
class OneSeries(nn.Module):
    def forward(self, x):
        return self.fc(self.rnn(x.unsqueeze(-1))[1][0].view(-1, self.rnn.hidden_size)).flatten()


@model(rnn=lstm(), fc=linear())
class Viewed(nn.Module):
    def forward(self, x):
        return self.fc(self.rnn(x.view(len(x), 8, -1).float())[0][:, x.size(1) - 1])


@model(rnn=lstm(), fc=linear(), mean=lambda: nn.Parameter(torch.ones(FEATURES)))
class Scaled(nn.Module):
    def forward(self, x):
        with torch.no_grad():
            x = (x - self.mean) / (self.mean.abs() + 1)
        y = self.fc(self.rnn(x)[0].max(1)[0])
        y *= 3
        return y + 0.5


@model(ids, rnn=gru(IDS), fc=linear())
class OneHot(nn.Module):
    def forward(self, x):
        return self.fc(self.rnn(F.one_hot(x, 11).float())[0][:, -1])


@model(layers=lambda: nn.ModuleList([gru()(), gru(H)()]), fc=linear())
class Listed(nn.Module):
    def forward(self, x):
        for layer in self.layers:
            x, _ = layer(x)
            x = F.dropout(x, 0.5, self.training)
        return {"logits": self.fc(x[:, -1])}


@model(rnn=lstm(bidirectional=True), fc=linear())
class SummedDirections(nn.Module):
    def forward(self, x):
        out = self.rnn(x)[0]
        return self.fc((out[:, :, :6] + out[:, :, 6:]).sum(1))


@model(encoder=lstm(), decoder=lstm(H), fc=linear(H, FEATURES))
class Autoencoder(nn.Module):
    def forward(self, x):
        code = self.encoder(x)[1][0][-1]
        return self.fc(self.decoder(code.unsqueeze(1).repeat(1, x.size(1), 1))[0])


@model(cell=lambda: nn.LSTMCell(FEATURES, H), fc=linear())
class CellLoop(nn.Module):
    def forward(self, x):
        h, c = x.new_zeros(x.size(0), 6), x.new_zeros(x.size(0), 6)
        outputs = []
        for t in range(x.size(1)):
            h, c = self.cell(x[:, t, :], (h, c))
            outputs += [self.fc(h)]
        return torch.stack(outputs, 1)


@model(cell=lambda: nn.GRUCell(FEATURES, H), fc=linear())
class CellUnbound(nn.Module):
    def forward(self, x):
        h: Optional[Tensor] = None
        for step in x.unbind(1):
            h = self.cell(step, h)
        assert h is not None
        return self.fc(h)


@model(cell=lambda: nn.RNNCell(FEATURES, H), fc=linear())
class CellFilling(nn.Module):
    def forward(self, x):
        h, out = torch.zeros(x.size(0), 6), torch.zeros(x.size(0), x.size(1), 6)
        for t in range(x.size(1)):
            h = self.cell(x[:, t], h)
            out[:, t, :] = h
        return self.fc(out)


@model(w=linear(FEATURES, 4 * H), u=linear(H, 4 * H), fc=linear())
class CellByHand(nn.Module):
    def forward(self, x):
        h = c = torch.zeros(x.size(0), 6)
        for t in range(x.shape[1]):
            i, f, g, o = (self.w(x[:, t]) + self.u(h)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return self.fc(h)


@model(rnn=gru(bidirectional=True), fc=linear(6 * H))
class ConcatPooling(nn.Module):
    def forward(self, x):
        out = self.rnn(x)[0]
        wide = out.permute(0, 2, 1)
        pools = [F.adaptive_avg_pool1d(wide, 1).squeeze(-1), F.max_pool1d(wide, wide.size(2)).squeeze(2)]
        return self.fc(torch.cat([out[:, -1]] + pools, 1))


@model(rnn=lstm(), attn=lambda: nn.Sequential(nn.Linear(H, 4), nn.Tanh(), nn.Linear(4, 1)), fc=linear())
class AttentionPooling(nn.Module):
    def forward(self, x):
        out = self.rnn(x)[0]
        weights = F.softmax(self.attn(out).squeeze(-1), dim=1)
        return self.fc((out * weights.unsqueeze(-1)).sum(dim=1))


@model(rnn=gru(), fc=linear())
class AttentionByState(nn.Module):
    def forward(self, x):
        out, h = self.rnn(x)
        weights = F.softmax(torch.bmm(out, h.squeeze(0).unsqueeze(2)) / math.sqrt(out.size(-1)), 1)
        return self.fc(torch.bmm(out.transpose(1, 2), weights).squeeze(2))


@model(rnn=gru(), w=lambda: nn.Parameter(torch.ones(H)), fc=linear())
class AttentionEinsum(nn.Module):
    def forward(self, x):
        out = self.rnn(x)[0]
        return self.fc(torch.einsum("bt,bth->bh", torch.matmul(out.tanh(), self.w).softmax(1), out))


@model(ids, emb=embedding, rnn=gru(), attn=linear(H, 1), fc=linear())
class AttentionMasked(nn.Module):
    def forward(self, x):
        out = self.rnn(self.emb(x))[0]
        scores = self.attn(out).squeeze(2).masked_fill(x == 0, -1e9)
        return self.fc(torch.bmm(scores.softmax(1).unsqueeze(1), out).squeeze(1))


@model(rnn=lstm(), attention=lambda: nn.MultiheadAttention(H, 2, batch_first=True), norm=lambda: nn.LayerNorm(H),
       fc=linear())
class MultiHead(nn.Module):
    def forward(self, x):
        out = self.rnn(x)[0]
        return self.fc(self.norm(out + self.attention(out, out, out)[0]).mean(1))


@model(first=lstm(), second=gru(H), mu=linear(), logvar=linear())
class ResidualTwoHeads(nn.Module):
    def forward(self, x):
        out = self.first(x)[0]
        out = (out + self.second(out)[0])[:, -1]
        return self.mu(out), F.softplus(self.logvar(out))


@model(rnn=gru(), h0=lambda: nn.Parameter(torch.ones(1, 1, H)), fc=linear())
class LearnedState(nn.Module):
    def forward(self, x):
        return self.fc(self.rnn(x, self.h0.expand(-1, x.size(0), -1).contiguous())[0][:, -1])


@model(lambda: (*numbers(), torch.randn(N, 2)), rnn=lstm(), fc=linear(H + 2))
class StaticFeatures(nn.Module):
    def forward(self, series, static):
        return self.fc(torch.cat([self.rnn(series)[0][:, -1], static], -1))


@model(lambda: (*ids(), torch.randint(IDS, (N, 5))), emb=embedding, encoder=lstm(), decoder=lstm(), fc=linear(H, IDS))
class Seq2Seq(nn.Module):
    def forward(self, source, target):
        return self.fc(self.decoder(self.emb(target), self.encoder(self.emb(source))[1])[0])


@model(rnn=lstm(num_layers=2), fc=linear())
class OptionalState(nn.Module):
    def forward(self, x, state: Optional[Tuple[Tensor, Tensor]] = None, scale: float = 2.0):
        return self.fc(self.rnn(x, state)[0]) * scale


@model(with_lengths, emb=embedding, rnn=lstm(bidirectional=True), fc=linear(2 * H))
class Packed(nn.Module):
    def forward(self, text, lengths):
        packed = pack_padded_sequence(self.emb(text), lengths.cpu(), batch_first=True, enforce_sorted=False)
        hidden = self.rnn(packed)[1][0]
        return self.fc(torch.cat([hidden[0], hidden[1]], 1))


@model(ids, emb=embedding, rnn=gru(), fc=linear())
class PackedMean(nn.Module):
    def forward(self, text):
        lengths = (text != 0).sum(1)
        packed = pack_padded_sequence(self.emb(text), lengths, batch_first=True, enforce_sorted=False)
        out, _ = pad_packed_sequence(self.rnn(packed)[0], batch_first=True)
        return self.fc(out.sum(1) / lengths.unsqueeze(1).float())


@model(with_lengths, emb=embedding, rnn=gru(), fc=linear())
class LastByIndex(nn.Module):
    def forward(self, text, lengths):
        out = self.rnn(self.emb(text))[0]
        return self.fc(out[torch.arange(out.size(0)), lengths - 1])


@model(with_lengths, emb=embedding, rnn=gru(), fc=linear())
class LastByGather(nn.Module):
    def forward(self, text, lengths):
        out = self.rnn(self.emb(text))[0]
        return self.fc(out.gather(1, (lengths - 1).view(-1, 1, 1).expand(-1, 1, out.size(2))).squeeze(1))


@model(ahead=gru(), back=gru(), fc=linear(2 * H))
class Flipped(nn.Module):
    def forward(self, x):
        parts: List[Tensor] = [self.ahead(x)[0], self.back(x.flip(1))[0].flip(1)]
        return self.fc(torch.cat(parts, 2)[:, -3:])


@model(rnn=lstm(batch_first=False), fc=linear())
class StepsFirstInside(nn.Module):
    def forward(self, x):
        if x.dim() == 2:
            x = x.unsqueeze(0)
        out, _ = self.rnn(x.transpose(0, 1).contiguous())
        return self.fc(torch.relu(out[-1]))


@model(rnn=gru(num_layers=2, bidirectional=True), fc=linear(2 * H))
class StatesViewed(nn.Module):
    def forward(self, x):
        h = self.rnn(x)[1].view(2, 2, x.shape[0], 6)[-1]
        return self.fc(h.transpose(0, 1).reshape(x.shape[0], -1))


@model(rnn=lstm(num_layers=2), fc=linear(2 * H))
class HiddenAndCell(nn.Module):
    def forward(self, x):
        h, c = self.rnn(x)[1]
        return self.fc(torch.cat((h[-1], c[-1]), dim=-1))


@model(lambda: (*numbers(), torch.randn(N, H)), rnn=gru(), fc=linear())
class GivenState(nn.Module):
    def forward(self, x, hidden):
        out, hidden = self.rnn(x, hidden.unsqueeze(0))
        return self.fc(out), hidden[0]


@model(lambda: (*numbers(), torch.randint(IDS, (N,))), emb=embedding, rnn=lstm(2 * FEATURES), fc=linear())
class StaticId(nn.Module):
    def forward(self, x, shop):
        extra = self.emb(shop).unsqueeze(1).expand(-1, x.size(1), -1)
        return self.fc(self.rnn(torch.cat([x, extra], 2))[0][:, -1])


@model(lambda: (torch.randn(N, T, 2, 6, 6),), cnn=lambda: nn.Sequential(
    nn.Conv2d(2, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()), rnn=lstm(8), fc=linear())
class Video(nn.Module):
    def forward(self, x):
        batch, steps = x.size(0), x.size(1)
        return self.fc(self.rnn(self.cnn(x.view(-1, 2, 6, 6)).view(batch, steps, -1))[0][:, -1])


@model(conv=lambda: nn.Conv1d(FEATURES, 4, 2, dilation=2), act=nn.PReLU, rnn=gru(4), fc=linear())
class CausalConvolution(nn.Module):
    def forward(self, x):
        x = self.act(self.conv(F.pad(x.permute(0, 2, 1), (2, 0))))
        return F.relu6(self.fc(self.rnn(x.permute(0, 2, 1))[0])).clamp(min=0.0)


@model(conv=lambda: nn.Conv1d(FEATURES, 4, 3), rnn=gru(4), fc=linear((T - 2) * H))
class ConvolvedFlat(nn.Module):
    def forward(self, x):
        return self.fc(torch.flatten(self.rnn(self.conv(x.mT).mT)[0], 1))


@model(norm=lambda: nn.BatchNorm1d(FEATURES), rnn=gru(), gate=linear(H, H), fc=linear())
class Gated(nn.Module):
    def forward(self, x):
        h = self.rnn(self.norm(x.transpose(1, 2)).transpose(1, 2))[0][:, -1]
        gate = torch.sigmoid(self.gate(h))
        return F.normalize(self.fc(gate * h + (1 - gate) * F.mish(h)), dim=1)


@model(rnn=lstm(), fc=linear(H, FEATURES))
class FromLastValue(nn.Module):
    def forward(self, x):
        last = x[:, -1:, :].detach()
        return self.fc(self.rnn(x - last)[0][:, -1]) + last.squeeze(1)


@model(rnn=lstm(), fc=linear())
class EachInputScaled(nn.Module):
    def forward(self, x):
        x = (x - x.mean(1, keepdim=True)) / torch.sqrt(x.var(1, keepdim=True, unbiased=False) + 1e-5)
        return self.fc(self.rnn(x)[0][:, -1])


@model(rnn=gru(), query=linear(H, H), key=linear(H, H), value=linear(H, H), fc=linear())
class SelfAttention(nn.Module):
    def forward(self, x):
        out = self.rnn(x)[0]
        scores = self.query(out) @ self.key(out).transpose(-2, -1) / out.size(-1) ** 0.5
        return self.fc((torch.softmax(scores, -1) @ self.value(out)).mean(1))


@model(rnn=gru(), fc=linear())
class CausalAttention(nn.Module):
    def forward(self, x):
        out = self.rnn(x)[0]
        return self.fc(F.scaled_dot_product_attention(out, out, out, is_causal=True))


@model(ids, emb=embedding, rnn=gru(), fc=linear())
class MaskedMean(nn.Module):
    def forward(self, x):
        mask = x.ne(0).unsqueeze(-1).float()
        return self.fc((self.rnn(self.emb(x))[0] * mask).sum(1) / mask.sum(1).clamp(min=1e-9))


@model(with_lengths, emb=embedding, rnn=gru(), attn=linear(H, 1), fc=linear())
class SortedByHand(nn.Module):
    def forward(self, text, lengths):
        ordered, order = lengths.sort(0, descending=True)
        packed = pack_padded_sequence(self.emb(text[order]), ordered, batch_first=True)
        out = pad_packed_sequence(self.rnn(packed)[0], batch_first=True, total_length=text.size(1))[0]
        out = out[order.argsort()]
        mask = torch.arange(out.size(1))[None, :] < lengths[:, None]
        weights = self.attn(out).squeeze(-1).masked_fill(~mask, float("-inf")).softmax(-1)
        return self.fc(torch.einsum("bth,bt->bh", out, weights))


@model(lambda: (*ids(), torch.randint(IDS, (N, 5))), emb=embedding, encoder=gru(), decoder=gru(), fc=linear(2 * H, IDS))
class Luong(nn.Module):
    def forward(self, source, target):
        memory, state = self.encoder(self.emb(source))
        out = self.decoder(self.emb(target), state)[0]
        context = torch.bmm(F.softmax(torch.bmm(out, memory.permute(0, 2, 1)), dim=2), memory)
        return self.fc(torch.cat([out, context], dim=2))


@model(rnn=lstm(), fc=linear())
class StepAtATime(nn.Module):
    def forward(self, x):
        state = (torch.zeros(1, x.size(0), 6), torch.zeros(1, x.size(0), 6))
        for step in x.split(1, dim=1):
            _, state = self.rnn(step, state)
        return self.fc(state[0][0])


@model(first=lambda: nn.LSTMCell(FEATURES, H), second=lambda: nn.LSTMCell(H, H), fc=linear())
class StackedCells(nn.Module):
    def forward(self, x):
        states = [(torch.zeros(x.size(0), 6), torch.zeros(x.size(0), 6)) for _ in range(2)]
        outputs = []
        for step in x.chunk(x.size(1), dim=1):
            states[0] = self.first(step.squeeze(1), states[0])
            states[1] = self.second(states[0][0], states[1])
            outputs.append(self.fc(states[1][0]).unsqueeze(1))
        return torch.cat(outputs, dim=1)


@model(i2h=linear(FEATURES + H, H), fc=linear())
class JoinedCell(nn.Module):
    def forward(self, x):
        hidden, t = torch.zeros(x.size(0), 6), 0
        while t < x.size(1):
            hidden = torch.tanh(self.i2h(torch.cat((x[:, t], hidden), 1)))
            t += 1
        return self.fc(hidden)


@model(rnn=lstm(3), fc=linear(H + 2))
class SplitFeatures(nn.Module):
    def forward(self, x):
        series, static = x.split([3, 2], dim=-1)
        mean, spread = self.fc(torch.hstack([self.rnn(series)[0][:, -1], static[:, 0]])).chunk(2, -1)
        return torch.stack([mean, spread.exp()], dim=1)


class OwnState(nn.Module):
    """Saved as a tuple, as PyTorch 1 saves a quantised Linear."""

    def __init__(self):
        super().__init__()
        self.weight = torch.rand(CLASSES, H)

    @torch.jit.export
    def __getstate__(self):
        return self.weight / 2, self.training

    @torch.jit.export
    def __setstate__(self, state: Tuple[Tensor, bool]):
        self.weight, self.training = state[0] * 2, state[1]

    def __deepcopy__(self, memo):
        return self

    def forward(self, x):
        return F.linear(x, self.weight)


@model(rnn=gru(), fc=OwnState)
class Restored(nn.Module):
    def forward(self, x):
        return self.fc(self.rnn(x)[0][:, -1])
