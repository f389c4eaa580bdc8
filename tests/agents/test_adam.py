import torch

from codegym_agents.training.adam import BETAS, AdamW


def test_it_takes_the_steps_of_pytorchs_own():
    target = torch.randn(3, 2, generator=torch.Generator().manual_seed(0))
    ours, theirs = (torch.ones(3, 2, requires_grad=True) for _ in range(2))
    optimizer = AdamW({"weight": ours}, rate=0.1, decay=0.05)
    reference = torch.optim.AdamW([theirs], 0.1, BETAS, weight_decay=0.05)
    for number in range(1, 21):
        reference.zero_grad()
        for weight in ours, theirs:
            ((weight - target) ** 4).sum().backward()
        optimizer.step(number)
        reference.step()
    assert torch.allclose(ours, theirs, atol=1e-5)
    assert not torch.allclose(ours, torch.ones(3, 2), atol=0.1)
