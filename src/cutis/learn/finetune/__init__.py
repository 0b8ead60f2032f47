"""The `finetune` method's learner, which adapts an encoder's last blocks."""
