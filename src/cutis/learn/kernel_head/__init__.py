"""The `encoder` method's learner: kernel ridge regression on one vector per photo."""

from cutis.learn.kernel_head.head import KernelHead

__all__ = ["KernelHead"]
