version: "2"

run:
  build-tags: [autoscaler, conformance, container, live, nodes, upgrade]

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
          files:
            - "**/pkg/cloud/names/**"
            - "**/internal/terminal/**"
            - "**/internal/version/**"
            - "!$test"
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        cloud:
          list-mode: lax
          files:
            - "**/pkg/cloud/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/cloud/names
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
            - {pkg: k8s.io, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io, desc: see docs/architecture.md}
        apis:
          list-mode: lax
          files:
            - "**/pkg/apis/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud/names
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
            - {pkg: google.golang.org/api, desc: see docs/architecture.md}
        model:
          list-mode: lax
          files:
            - "**/pkg/actuators/model/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
            - github.com/gceactuator/gce-actuator/pkg/actuators/model
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
            - {pkg: k8s.io/client-go, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io/controller-runtime, desc: see docs/architecture.md}
        support:
          list-mode: lax
          files:
            - "**/pkg/actuators/support/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
            - github.com/gceactuator/gce-actuator/pkg/actuators/support
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        engines:
          list-mode: lax
          files:
            - "**/pkg/actuators/engine/**"
            - "!**/pkg/actuators/engine/cluster/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
            - github.com/gceactuator/gce-actuator/pkg/actuators/model
            - github.com/gceactuator/gce-actuator/pkg/actuators/support
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
            - {pkg: k8s.io/client-go, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io/controller-runtime, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io/cluster-api, desc: see docs/architecture.md}
            - {pkg: github.com/openshift, desc: see docs/architecture.md}
        cluster-engine:
          list-mode: lax
          files:
            - "**/pkg/actuators/engine/cluster/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
            - github.com/gceactuator/gce-actuator/pkg/actuators/model
            - github.com/gceactuator/gce-actuator/pkg/actuators/support
            - github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
            - {pkg: k8s.io/client-go, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io/controller-runtime, desc: see docs/architecture.md}
            - {pkg: sigs.k8s.io/cluster-api, desc: see docs/architecture.md}
            - {pkg: github.com/openshift, desc: see docs/architecture.md}
        controllers:
          list-mode: lax
          files:
            - "**/pkg/actuators/controllers/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
            - github.com/gceactuator/gce-actuator/pkg/actuators/model
            - github.com/gceactuator/gce-actuator/pkg/actuators/support
            - github.com/gceactuator/gce-actuator/pkg/actuators/engine
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        tools:
          list-mode: lax
          files:
            - "**/internal/manifest/**"
            - "**/internal/lint/**"
            - "**/internal/fleet/**"
            - "**/internal/cli/*/*.go"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/pkg/cloud
            - github.com/gceactuator/gce-actuator/pkg/actuators/model
            - github.com/gceactuator/gce-actuator/pkg/actuators/support
            - github.com/gceactuator/gce-actuator/config
            - github.com/gceactuator/gce-actuator/internal/terminal
            - github.com/gceactuator/gce-actuator/internal/manifest
            - github.com/gceactuator/gce-actuator/internal/lint
            - github.com/gceactuator/gce-actuator/internal/fleet
            - github.com/gceactuator/gce-actuator/internal/cli/
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        emulator:
          list-mode: lax
          files:
            - "**/internal/emulator/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/internal/emulator
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
        sandbox:
          list-mode: lax
          files:
            - "**/internal/sandbox/**"
            - "!$test"
          allow:
            - github.com/gceactuator/gce-actuator/pkg/apis
            - github.com/gceactuator/gce-actuator/config
            - github.com/gceactuator/gce-actuator/internal/emulator
            - github.com/gceactuator/gce-actuator/internal/sandbox
            - github.com/gceactuator/gce-actuator/internal/terminal
          deny:
            - {pkg: github.com/gceactuator/gce-actuator, desc: see docs/architecture.md}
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
