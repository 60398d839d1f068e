# Copy into .gitlab-ci.yml, and set the CI/CD variable GRAPHSPEC_CHANNEL to the URL of your conda channel that holds
# graphspec. Results appear in the merge request's test summary.
specs:
  image: condaforge/miniforge3
  parallel: 2
  before_script:
    - mamba create --yes --prefix /opt/graphspec --channel "$GRAPHSPEC_CHANNEL" --channel conda-forge graphspec=0.1
    - export PATH="/opt/graphspec/bin:$PATH"
  script:
    - graphspec test specs --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --junit report.xml --html report.html
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: report.xml
