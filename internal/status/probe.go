package status

// CannotProbe starts the warning of a sidecar that has no access to a cluster that it should vote on.
const CannotProbe = "it cannot probe"
