# Launch settings of a reduction kernel. The numbers are made up, to show the format.
selectors:
  dtype: {kind: type, default: float32}
  batch: nearest
architectures: [gfx1100]
stand_ins: {gfx941: gfx942}
entries:
  - {arch: gfx90a, when: {dtype: float16, batch: 8}, params: {block_size: 256, items_per_thread: 8}}
  - {arch: gfx90a, when: {dtype: float16, batch: 64}, params: {block_size: 512, items_per_thread: 8}}
  - {arch: gfx90a, params: {block_size: 256, items_per_thread: 4}}
  - {arch: gfx942, when: {dtype: float16, batch: 8}, params: {block_size: 256, items_per_thread: 16}}
  - {arch: gfx942, params: {block_size: 256, items_per_thread: 4}}
  - {arch: unknown, params: {block_size: 128, items_per_thread: 2}}
