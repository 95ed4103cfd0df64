"""Hydra trees, as one more source of layers. Its rules stay in this folder.

The dialect's `merge` hook, in `tree_merge`, has these steps:

1. Read the defaults lists, which gives the layers.
2. Merge the layers.
3. If the ConfigStore has structured configs, merge the layers again in OmegaConf, key by key, so that each refusal has
   a line.
4. Apply the overrides by Hydra's rules.

A `DictConfig` works out its own references, so its load decodes them as they are written.

What Hydra refuses, but has only one meaning, is accepted: `=`, `#`, accents or `f(x)` in a value, `..` in a defaults
list, `~group` for options that are chosen in a list, and `a.b=1` for a key that a file spells `a.b`.
"""
