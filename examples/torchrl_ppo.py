"""TorchRL's GymEnv, collector and PPO loss, with masks, on CodeGym-v1. It needs `pip install torchrl`."""

import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Binary
from torchrl.envs import GymEnv, check_env_specs, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

PARTS = ["global", "models", "nodes"]


class Network(MLP):
    def forward(self, whole, models, nodes):
        return super().forward(whole, models.flatten(-2), nodes.flatten(-2))


torch.manual_seed(0)
env = GymEnv("codegym:CodeGym-v1", split="train", categorical_action_encoding=True)
actions = int(env.action_spec.n)
env.set_info_dict_reader(default_info_dict_reader(["action_mask"], [Binary(actions, dtype=torch.int8)]))
check_env_specs(env, seed=0)

inputs = sum(env.observation_spec[part].shape.numel() for part in PARTS)
actor = ProbabilisticActor(
    TensorDictModule(Network(inputs, actions, num_cells=[64]), PARTS, ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=lambda logits, mask: MaskedCategorical(logits, mask=mask.bool()),
    return_log_prob=True,
)
critic = ValueOperator(Network(inputs, 1, num_cells=[64]), PARTS)
advantage = GAE(gamma=1, lmbda=0.95, value_network=critic, average_gae=True)
losses = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(losses.parameters(), lr=0.003)

collector = Collector(
    env, actor, frames_per_batch=512, total_frames=4096, auto_register_policy_transforms=False
)
for batch in collector:
    with torch.no_grad():
        advantage(batch)
    for rows in torch.randint(len(batch), (8, 256)):
        loss = losses(batch[rows])
        optimizer.zero_grad()
        (loss["loss_objective"] + loss["loss_critic"] + loss["loss_entropy"]).backward()
        optimizer.step()
    print(f"TorchRL's PPO scores {batch['next', 'reward'].sum() / batch['next', 'done'].sum():.2f}")
