"""Adam through torch's functional update. Its `Optimizer` classes import the compiler, which takes about a second."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

# Kingma and Ba's defaults, which `descent` uses too.
LEARNING_RATE = 1e-3
BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8


class Adam:
    """Adam (Kingma and Ba, 2015), with the arithmetic of `torch.optim.Adam(fused=True)`. At step t, for a gradient g:

        m = beta1 m + (1 - beta1) g
        v = beta2 v + (1 - beta2) g^2
        weight -= lr (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + 1e-8)

    Args:
        modules: Whose parameters to update.
        lr: The learning rate. The attribute may be changed between steps.
        betas: How slowly m and v forget, each from 0 to below 1.
    """

    def __init__(
        self, *modules: nn.Module, lr: float = LEARNING_RATE, betas: tuple[float, float] = (BETA1, BETA2)
    ) -> None:
        self.parameters: list[Tensor] = [parameter for module in modules for parameter in module.parameters()]
        self.lr = lr
        self.betas = betas
        self.steps = [parameter.new_zeros((), dtype=torch.float32) for parameter in self.parameters]
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]

    def minimize(self, loss: Tensor) -> None:
        """Take one step down the scalar `loss`. No `.grad` is read or written, so there is none to zero."""
        gradients = torch.autograd.grad(loss, self.parameters)
        with torch.no_grad():
            adam(
                params=self.parameters,
                grads=[_laid_out_like(*pair) for pair in zip(self.parameters, gradients, strict=True)],
                exp_avgs=self.means,
                exp_avg_sqs=self.squares,
                max_exp_avg_sqs=[],
                state_steps=self.steps,
                fused=True,
                lr=self.lr,
                beta1=self.betas[0],
                beta2=self.betas[1],
                weight_decay=0.0,
                eps=EPSILON,
                amsgrad=False,
                maximize=False,
            )

    def state_dict(self) -> dict[str, Tensor]:
        """For a checkpoint: the count of steps, then m and v of each parameter, by number."""
        moments = {str(index): moment for index, moment in enumerate(self.means + self.squares)}
        return {"count": self.steps[0]} | moments

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        """Resume from a `state_dict`."""
        for step in self.steps:
            step.copy_(state["count"])
        for index, moment in enumerate(self.means + self.squares):
            moment.copy_(state[str(index)])


def _laid_out_like(parameter: Tensor, gradient: Tensor) -> Tensor:
    """The fused update pairs values by their place in memory, and autograd may hand back a strided view."""
    if gradient.stride() == parameter.stride():
        return gradient
    return torch.empty_like(parameter).copy_(gradient)
