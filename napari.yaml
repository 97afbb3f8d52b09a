name: napari-oct-repair
display_name: OCT Repair
visibility: public
categories: [Image Processing, IO]
contributions:
  commands:
    - id: napari-oct-repair.stripes
      title: Repair OCTA stripes
      python_name: napari_oct_repair.widgets.stripes:StripeWidget
    - id: napari-oct-repair.shadows
      title: Repair B-scan shadows
      python_name: napari_oct_repair.widgets.shadows:ShadowWidget
    - id: napari-oct-repair.batch
      title: Batch repair
      python_name: napari_oct_repair.widgets.batch:BatchWidget
    - id: napari-oct-repair.adapt
      title: Adapt to my data
      python_name: napari_oct_repair.widgets.adapt:AdaptWidget
    - id: napari-oct-repair.read
      title: Read OCT files
      python_name: napari_oct_repair.plugin.reader:get_reader
    - id: napari-oct-repair.open
      title: Open OCT scans...
      python_name: napari_oct_repair.plugin.menu:open_scans
    - id: napari-oct-repair.angiogram
      title: Synthetic angiogram
      python_name: napari_oct_repair.plugin.samples:angiogram
    - id: napari-oct-repair.bscan_volume
      title: Synthetic B-scan volume
      python_name: napari_oct_repair.plugin.samples:bscan_volume
    - id: napari-oct-repair.mouse_cortex
      title: Mouse cortex OCTA
      python_name: napari_oct_repair.plugin.samples:mouse_cortex
    - id: napari-oct-repair.macular_bscan
      title: Macular B-scan
      python_name: napari_oct_repair.plugin.samples:macular_bscan
  widgets:
    - { command: napari-oct-repair.stripes, display_name: Repair OCTA stripes }
    - { command: napari-oct-repair.shadows, display_name: Repair B-scan shadows }
    - { command: napari-oct-repair.batch, display_name: Batch repair }
    - { command: napari-oct-repair.adapt, display_name: Adapt to my data }
  readers:
    - command: napari-oct-repair.read
      accepts_directories: true
      # Pictures and TIFFs are left to napari, which would otherwise ask for a reader each time.
      filename_patterns:
        ["*.dcm", "*.dicom", "*.npy", "*.npz", "*.mat", "*.h5", "*.hdf5", "*.nii", "*.nii.gz", "*.mha", "*.mhd",
         "*.nrrd", "*.nhdr", "*.vol", "*.e2e", "*.xml", "*.fda", "*.fds", "*.img", "*.oct", "*.opt", "*.sdb",
         # DICOM files whose name has no suffix, or is a dotted number.
         "[!.]", "[!.][!.]", "[!.][!.][!.]", "[!.][!.][!.][!.]", "*[!.][!.][!.][!.][!.]",
         "*.[0-9]", "*.[0-9][0-9]", "*.[0-9][0-9][0-9]", "*.[0-9][0-9][0-9][0-9]"]
  sample_data:
    - { command: napari-oct-repair.angiogram, key: angiogram, display_name: Angiogram with stripes (synthetic) }
    - { command: napari-oct-repair.bscan_volume, key: bscan_volume, display_name: B-scan volume with shadows (synthetic) }
    - { command: napari-oct-repair.mouse_cortex, key: mouse_cortex, display_name: Mouse cortex OCTA (download) }
    - { command: napari-oct-repair.macular_bscan, key: macular_bscan, display_name: Macular B-scan (download) }
  menus:
    napari/file/io_utilities:
      - command: napari-oct-repair.open
    napari/layers/filter:
      - command: napari-oct-repair.stripes
      - command: napari-oct-repair.shadows
