# Replaces Spot and preemptible Machines whose VM has been given notice, or is lost.
# OpenShift installs one of this name itself.
apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata:
  name: machine-api-termination-handler
  namespace: openshift-machine-api
spec:
  selector:
    matchLabels:
      machine.openshift.io/interruptible-instance: ""
  unhealthyConditions:
    - {type: Terminating, status: "True", timeout: 0s}
  # Google may take all of them at once.
  maxUnhealthy: 100%
  # Waiting for capacity is no reason to replace a Machine.
  nodeStartupTimeout: "0"
