site_name: setpoint
use_directory_urls: false
exclude_docs: "*.py"
hooks: [docs/generate.py]

theme:
  name: material
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/repositories.md
      - Switching:
          - From Hydra: guides/hydra.md
          - From HfArgumentParser: guides/hugging-face.md
          - From LightningCLI: guides/lightning.md
          - From Megatron-LM: guides/megatron.md
          - From in-house tools: guides/migrating.md
          - guides/argparse.md
      - Writing configs:
          - guides/targets.md
          - guides/tuned.md
          - guides/renames.md
          - guides/templates.md
          - guides/editors.md
      - Running:
          - guides/runs.md
          - guides/saving.md
          - guides/trackers.md
          - guides/notebooks.md
          - guides/distributed.md
          - guides/sweeps.md
          - guides/clusters.md
          - guides/results.md
      - Docstrings:
          - guides/lint.md
          - guides/examples.md
  - Reference:
      - Python API: reference/api.md
      - reference/commands.md
      - reference/checks.md
      - reference/launches.md
      - reference/settings.md
      - reference/files.md
      - reference/overrides.md
      - reference/parsers.md
      - reference/output.md
      - reference/folders.md
      - reference/tables.md
      - reference/diagnostics.md
  - Design:
      - comparison.md
      - performance.md
      - architecture.md
