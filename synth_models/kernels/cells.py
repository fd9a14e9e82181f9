"""One step of a GRU or an LSTM, forward and backward, with the gates in torch's order.

`a` and `b` are the gates' linear terms in the input and in the last state, and `n` is the number of hidden units.
A step reads the record `last` and writes the record `now`. `above` is the gradient of h from the layer above.

Records lie end to end on a tape that outgrows the cache, so each step prefetches the one that comes next, bit by bit.
"""

from typing import Any

from synth_models.kernels.compiler import inner
from synth_models.kernels.simd import prefetch, sigmoid, splat, tanh

GRU_RECORD = 5
"""A GRU's record has `n` vectors for each of h, r, z, the candidate, and the recurrent part of the candidate."""
LSTM_RECORD = 7
"""An LSTM's has `n` for each of h, i, f, g, o, c and tanh c."""


@inner
def gru_forward(now: Any, last: Any, a: Any, b: Any, n: int) -> None:
    """r, z = sigmoid(a + b);  candidate = tanh(a + r b);  h = (1 - z) candidate + z h_last."""
    following = now + GRU_RECORD * n
    for j in range(2 * n):
        prefetch(following, j, 1)
        now[n + j] = sigmoid(a[j] + b[j])
    for j in range(n):
        prefetch(following + 2 * n, j, 3)
        r = now[n + j]
        z = now[2 * n + j]
        recurrent = b[2 * n + j]
        candidate = tanh(a[2 * n + j] + r * recurrent)
        now[j] = candidate + z * (last[j] - candidate)
        now[3 * n + j] = candidate
        now[4 * n + j] = recurrent


@inner
def gru_backward(now: Any, last: Any, above: Any, carry: Any, da: Any, db: Any, n: int) -> None:
    """Write the gradients of `a` and `b`. `carry` holds that of h from the next step, and takes the last h's."""
    for j in range(n):
        prefetch(last, -1 - j, GRU_RECORD)
        r = now[n + j]
        z = now[2 * n + j]
        candidate = now[3 * n + j]
        recurrent = now[4 * n + j]
        dh = above[j] + carry[j]
        kept = dh * z
        dcandidate = (dh - kept) * (1.0 - candidate * candidate)
        drecurrent = dcandidate * r
        carry[j] = kept
        da[j] = db[j] = drecurrent * recurrent * (1.0 - r)
        da[n + j] = db[n + j] = kept * (last[j] - candidate) * (1.0 - z)
        da[2 * n + j] = dcandidate
        db[2 * n + j] = drecurrent


@inner
def lstm_forward(now: Any, last: Any, a: Any, b: Any, n: int) -> None:
    """i, f, o = sigmoid(a + b);  g = tanh(a + b);  c = f c_last + i g;  h = o tanh c."""
    following = now + LSTM_RECORD * n
    for j in range(2 * n):
        prefetch(following, j, 2)
        now[n + j] = sigmoid(a[j] + b[j])
    for j in range(2 * n, 3 * n):
        g = tanh(a[j] + b[j])
        o = sigmoid(a[n + j] + b[n + j])
        now[n + j] = g
        now[2 * n + j] = o
    for j in range(n):
        prefetch(following + 4 * n, j, 3)
        # The order of these loads decides which product LLVM fuses with the sum, and so the last bit of c.
        f = now[2 * n + j]
        c_last = last[5 * n + j]
        i = now[n + j]
        g = now[3 * n + j]
        c = f * c_last + i * g
        tanh_c = tanh(c)
        o = now[4 * n + j]
        now[j] = o * tanh_c
        now[5 * n + j] = c
        now[6 * n + j] = tanh_c


@inner
def lstm_backward(now: Any, last: Any, above: Any, carry: Any, da: Any, n: int) -> None:
    """Write the gradient of `a`, which is also that of `b`. `carry` holds those of h and c."""
    for j in range(n):
        prefetch(last, -1 - j, LSTM_RECORD)
        i = now[n + j]
        f = now[2 * n + j]
        g = now[3 * n + j]
        o = now[4 * n + j]
        tanh_c = now[6 * n + j]
        dh = above[j] + carry[j]
        dc = carry[n + j] + dh * o * (1.0 - tanh_c * tanh_c)
        carry[j] = splat(0.0)
        carry[n + j] = dc * f
        da[j] = dc * i * g * (1.0 - i)
        da[n + j] = dc * f * last[5 * n + j] * (1.0 - f)
        da[2 * n + j] = dc * i * (1.0 - g * g)
        da[3 * n + j] = dh * o * tanh_c * (1.0 - o)
