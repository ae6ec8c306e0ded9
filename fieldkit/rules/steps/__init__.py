"""The step kinds, one module or package each. A kind turns readings into a judgement."""
