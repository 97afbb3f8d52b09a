site_name: OCT Repair
site_description: Repair motion stripes in OCT angiograms and vessel shadows in B-scans

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - Start: index.md
  - Tutorials:
      - Repair OCTA stripes: stripes.md
      - Repair B-scan shadows: shadows.md
      - Check and adapt: adapt.md
      - Batch repair: batch.md
      - Clusters: cluster.md
  - Reference:
      - File formats: formats.md
      - Commands: commands.md
      - Python API: api.md
  - Background:
      - What both repairs share: methods.md
      - The stripe method: stripe-method.md
      - Vessel mask and measures: vessels.md
      - The shadow method: shadow-method.md
      - Results: results.md
      - Speed: speed.md
      - Model card: model-card.md
  - Development:
      - Map of the code: code-map.md
      - Training: training.md
      - Tests and releases: releasing.md

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options: { show_root_heading: true, show_root_full_path: false, show_source: false, heading_level: 3 }
