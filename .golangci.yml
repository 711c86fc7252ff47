version: "2"

run:
  build-tags: [conformance, live, upgrade]

linters:
  default: none
  enable:
    - copyloopvar
    - depguard
    - errcheck
    - errorlint
    - ineffassign
    - lll
    - misspell
    - nolintlint
    - staticcheck
    - unconvert
    - unused
    - usestdlibvars
  settings:
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["**/pkg/apis/gcpprovider/*.go", "**/pkg/actuators/controllers/termination/*.go", "!$test"]
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        apis:
          list-mode: lax
          files: ["**/pkg/apis/**", "!$test"]
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        cloud:
          list-mode: lax
          files: ["**/pkg/cloud/**", "!$test"]
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
            - {pkg: k8s.io, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io, desc: see docs/architecture.md}
        instance:
          list-mode: lax
          files: ["**/pkg/actuators/engine/instance/**", "!$test"]
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io/cluster-api, desc: see docs/architecture.md}
            - {pkg: github.com/openshift/machine-api-operator, desc: see docs/architecture.md}
        actuators:
          list-mode: lax
          files: ["**/pkg/actuators/**", "!$test"]
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
            - github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance
            - github.com/gceactuator/gce-actuator/pkg/actuators/support
            - github.com/gceactuator/gce-actuator/pkg/actuators/model
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        emulator:
          list-mode: lax
          files: ["**/internal/emulator/**", "!$test"]
          deny:
            - {pkg: github.com/gceactuator/gce-actuator/pkg, desc: see docs/architecture.md}
    lll:
      line-length: 140
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: false
  exclusions:
    generated: lax
    presets:
      - comments
      - std-error-handling
    rules:
      # OpenShift's stock role allows only core events, which only this deprecated method records. It is named here and not in
      # nolint directives, because with a warm cache staticcheck can miss a deprecation, and a directive then looks unused.
      - linters: [staticcheck]
        text: 'SA1019: \S*GetEventRecorderFor is deprecated'
      # A marker for controller-gen cannot be broken over lines.
      - linters: [lll]
        source: '^\s*// \+kubebuilder:'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
