"""The `deep-miml` method's learner: an evidence map per term, pooled by a soft maximum."""
