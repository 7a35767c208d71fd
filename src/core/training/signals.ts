/** The same signal under the names that trainers give it. In a row, the first name that holds a number wins. */

export interface Signal {
  title: string;
  keys: string[];
}

const signal = (title: string, ...keys: string[]): Signal => ({ title, keys });
const routed = (title: string, name: string, older: string): Signal =>
  signal(title, `global_signal/${name}`, `routing/${name}`, `routing/${older}`);

/** The metrics of a bin, in the order of its keys. */
export const CANONICAL = {
  loss_mean: signal("Loss", "loss", "gpt_loss", "Loss"),
  opsd_loss_mean: signal("OPD loss", "loss/opsd", "opsd_loss"),
  reward_mean: signal(
    "Reward",
    "reward",
    "rewards/total/mean",
    "critic/score/mean",
    "critic/rewards/mean",
    "rollout/reward_mean",
    "reward/mean",
    "Reward",
  ),
  accuracy_reward_mean: signal(
    "Accuracy reward",
    "rewards/accuracy/mean",
    "accuracy_reward_mean",
    "rewards/accuracy_reward/mean",
    "rewards/accuracy_reward",
  ),
  format_reward_mean: signal(
    "Format reward",
    "rewards/format/mean",
    "format_reward_mean",
    "rewards/format_reward/mean",
    "rewards/format_reward",
  ),
  reward_std_mean: signal("Reward spread", "signal/reward_std_mean", "reward_std", "group_reward_std"),
  group_all_wrong_rate: signal("All-wrong groups", "signal/group_all_wrong_rate"),
  group_mixed_rate: signal("Mixed groups", "signal/group_mixed_rate"),
  reward_std_lt_0_01_rate: signal("Groups with spread below 0.01", "signal/reward_std_lt_0_01_rate"),
  reward_std_lt_0_05_rate: signal("Groups with spread below 0.05", "signal/reward_std_lt_0_05_rate"),
  reward_std_lt_0_10_rate: signal("Groups with spread below 0.10", "signal/reward_std_lt_0_10_rate"),
  grpo_route_rate: routed("Routed to GRPO", "grpo_route_rate", "grpo_on_correct_rate"),
  opd_route_rate: routed("Routed to OPD", "opd_route_rate", "opd_teacher_call_rate"),
  sft_route_rate: routed("Routed to SFT", "sft_route_rate", "sft_replaced_ratio"),
  teacher_probe_candidate_rate: signal("Probed by the teacher", "routing/teacher_probe_candidate_rate"),
  teacher_correct_rate: signal(
    "Teacher successes",
    "routing/teacher_probe_correct_rate",
    "teacher_probe/teacher_correct_rate",
  ),
  opsd_effective_weight: signal("OPD weight", "loss/opsd_effective_weight"),
  opsd_adaptive_multiplier: signal("VA multiplier", "loss/opsd_adaptive_multiplier"),
  grpo_zero_loss_rate: signal("Samples with no GRPO loss", "signal/grpo_zero_loss_rate"),
  advantage_abs_mean: signal("Absolute advantage", "signal/advantage_abs_mean"),
  completion_clipped_rate: signal(
    "Truncation",
    "completions/clipped_ratio",
    "completions/clipped_rate",
    "response_length/clip_ratio",
    "rollout/truncated_rate",
    "Truncation",
  ),
  completion_eos_rate: signal("Completions that end", "completions/eos_rate"),
  degenerate_rate: signal("Degenerate completions", "completions/degenerate_rate", "degenerate_rate"),
};

/** A bin sums these. Each is logged as `routing/<name>`. */
export const COUNTS = [
  "total_completion_count",
  "wrong_completion_count",
  "probe_candidate_count",
  "teacher_correct_count",
  "opd_route_count",
  "sft_route_count",
  "grpo_route_count",
] as const;

const {
  reward_mean,
  loss_mean,
  accuracy_reward_mean,
  format_reward_mean,
  reward_std_mean,
  completion_clipped_rate,
  degenerate_rate,
  ...lesser
} = CANONICAL;

/** In the order in which they are charted. */
export const SIGNALS = {
  reward_mean,
  loss_mean,
  eval_loss: signal("Eval loss", "eval_loss", "val/loss", "val_loss", "eval_gpt_loss"),
  accuracy_reward_mean,
  kl: signal("KL to the reference", "kl", "actor/kl_loss", "critic/kl"),
  entropy: signal(
    "Entropy",
    "entropy",
    "actor/entropy",
    "actor/entropy_loss",
    "entropy_loss",
    "entropy/mean",
    "Entropy",
  ),
  length: signal(
    "Completion length",
    "completions/mean_length",
    "completion_length",
    "response_length/mean",
    "response_length",
  ),
  grad_norm: signal(
    "Gradient norm",
    "grad_norm",
    "actor/grad_norm",
    "actor_grad_norm",
    "optim/grad_norm",
    "Grad. Norm",
  ),
  reward_std_mean,
  zero_variance: signal("Zero-variance groups", "frac_reward_zero_std"),
  degenerate_rate,
  format_reward_mean,
  completion_clipped_rate,
  ratio_clipping: signal(
    "Ratio clipping",
    "clip_ratio/region_mean",
    "actor/pg_clipfrac",
    "ppo_clip_ratio",
    "clip_ratio",
  ),
  learning_rate: signal("Learning rate", "learning_rate", "lr", "actor/lr", "optim/lr", "LR"),
  ...lesser,
};

export type SignalName = keyof typeof SIGNALS;
