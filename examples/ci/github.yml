# Copy to .github/workflows/specs.yml, and set the repository variable GRAPHSPEC_CHANNEL to the URL of your conda
# channel that holds graphspec. Failures also appear as annotations on the specs' lines.
name: Specs

on: [push, pull_request]

permissions:
  contents: read

jobs:
  specs:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-name: graphspec
          create-args: graphspec=0.1
          condarc: |
            channels:
              - ${{ vars.GRAPHSPEC_CHANNEL }}
              - conda-forge
          cache-environment: true
      - name: Run the specs
        shell: bash -el {0}
        run: graphspec test specs --shard ${{ matrix.shard }}/${{ strategy.job-total }} --junit report.xml --html report.html
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.shard }}
          path: report.*
