// Package instance turns a provider spec into an insert request, and carries a VM through its life
// under the rules in docs/architecture.md. It knows neither API's Machine type: an adapter describes
// its object as a Subject, and publishes the Status that comes back.
package instance
