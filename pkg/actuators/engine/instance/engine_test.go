package instance_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func TestAMissingSecretIsNamedAndReleasedWithItsMachine(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.create("ash")
		m.Spec.CredentialsSecret.Name = "absent"
		f.run(10 * time.Second)
		m.require(instance.Pending, condition.ReasonSecretMissing, `"own/absent"`)

		f.engine.Forget(m.Key)
		f.secrets.Changed(types.NamespacedName{Namespace: "own", Name: "absent"}, "1")
		time.Sleep(time.Hour)
		if len(f.queue) > 0 {
			f.Error("a forgotten machine was woken")
		}
	})
}

func TestACompanionsWaitIsPassedOnAndNothingIsSent(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.resolveErr = condition.Problemf(condition.ReasonAddressUnavailable, "none left")
		m := f.create("ash")
		f.run(time.Hour)
		m.require(instance.Pending, condition.ReasonAddressUnavailable)
		if f.writes("instances.insert") > 0 {
			f.Error("an insert was sent")
		}
	})
}

func TestNothingIsSentUnlessTheRecordWasSaved(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.create("ash")
		m.saveErr = errors.New("conflict")
		f.run(time.Hour)
		if inserts := f.writes("instances.insert"); !errors.Is(m.err, m.saveErr) || inserts > 0 {
			f.Errorf("got error %v and %d inserts", m.err, inserts)
		}
	})
}

func TestUserDataThatGoogleQuotesIsWithheld(t *testing.T) {
	withFixture(t, func(f *fixture) {
		const field = "resource.metadata.items[0].value"
		refusal := &emulator.Error{Status: 400, Reason: "invalid", Message: "Invalid value for field '" + field + "': '" + joinToken + "'."}
		f.google.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: emulator.Refuse, Error: refusal})
		m := f.create("ash")
		f.run(time.Minute)
		m.require(instance.Failed, condition.ReasonRequestRefused, field)
		if shown := m.ready().Message + strings.Join(f.takeLog(), "\n"); strings.Contains(shown, joinToken) {
			f.Errorf("the user data shows in: %s", shown)
		}
	})
}

// Anyone who can edit a machine can edit its record.
func TestARecordThatCannotBeTrustedStopsEverything(t *testing.T) {
	const good = `{"v":1,"namespace":"own","name":"m","project":"p","zone":"us-central1-a","vm":"m",` +
		`"token":"0123456789abcdef","state":"built"}`
	if _, err := records.ParseInstance(good); err != nil {
		t.Fatal(err)
	}
	for old, damaged := range map[string]string{
		`"v":1`: `"v":2`, `"vm":"m"`: `"vm":"../../other"`, `"p"`: `"p/zones/z"`, `"built"`: `"odd"`, `0123`: ``, `}`: ``,
		`"state"`: `"managed":{"targetPools":["a/b"]},"state"`,
	} {
		withFixture(t, func(f *fixture) {
			m := f.create("m")
			m.Record = strings.Replace(good, old, damaged, 1)
			f.run(time.Minute)
			m.require(instance.Unknown, condition.ReasonRecordUnreadable)
			m.delete()
			f.run(time.Minute)
			m.require(instance.Deleting, condition.ReasonRecordUnreadable)
			if calls := f.google.Calls(""); calls.Total() > 0 {
				f.Errorf("%s: got calls %v", m.Record, calls)
			}
		})
	}
}

// Only the Secret's change can bring the new key: the machine is its only user, and is busy with a job.
func TestANewKeyReachesWorkThatIsUnderWay(t *testing.T) {
	replaceKey := func(f *fixture, m *machine, outcome instance.Outcome) {
		f.run(5 * time.Second)
		f.google.Revoke(emulator.ServiceAccountEmail(project, "controller"))
		f.run(time.Minute)
		m.require(outcome, condition.ReasonCredentialsInvalid, "following operation")
		f.setSecret("credentials", credentials.Key, emulator.ServiceAccountKey(f.google.URL, project, "successor"))
		f.run(time.Minute)
	}
	t.Run("insert", func(t *testing.T) {
		withFixture(t, func(f *fixture) {
			m := f.create("ash")
			replaceKey(f, m, instance.Pending)
			m.require(instance.Exists, condition.ReasonRunning)
		})
	})
	t.Run("delete", func(t *testing.T) {
		withFixture(t, func(f *fixture) {
			m := f.createRunning("ash")
			m.delete()
			replaceKey(f, m, instance.Deleting)
			m.require(instance.Gone, "")
		})
	})
}

func TestAPanicIsShownAndIsAsSafeAsACrash(t *testing.T) {
	requireReported := func(f *fixture, m *machine) {
		f.Helper()
		if !slices.Contains(m.reasons, condition.ReasonInternalError) {
			f.Errorf("the reasons were %q", m.reasons)
		}
	}
	t.Run("insert", func(t *testing.T) {
		withFixture(t, func(f *fixture) {
			f.panicAfter.Store(new("instances.insert"))
			m := f.create("ash")
			f.run(2 * time.Minute)
			requireReported(f, m)
			m.require(instance.Exists, condition.ReasonRunning)
			if inserts := f.writes("instances.insert"); inserts != 1 {
				f.Errorf("got %d inserts", inserts)
			}
		})
	})
	t.Run("insert of a machine that is then deleted", func(t *testing.T) {
		withFixture(t, func(f *fixture) {
			f.panicAfter.Store(new("instances.insert"))
			m := f.create("ash")
			f.run(100 * time.Millisecond)
			m.require(instance.Unknown, condition.ReasonInternalError)
			m.delete()
			f.run(2 * time.Minute)
			m.require(instance.Gone, "")
			if vms := f.google.VMs(project); len(vms) > 0 {
				f.Errorf("left behind: %+v", vms)
			}
		})
	})
	t.Run("edit", func(t *testing.T) {
		withFixture(t, func(f *fixture) {
			m := f.createRunning("ash")
			f.panicAfter.Store(new("instances.setLabels"))
			m.Spec.Labels, m.Spec.Tags = map[string]string{"colour": "red"}, []string{"red"}
			m.wake()
			f.run(2 * time.Minute)
			requireReported(f, m)
			m.require(instance.Exists, condition.ReasonRunning)
			if vm := f.google.Instance(project, zone, "ash"); vm.Labels["colour"] != "red" || !slices.Contains(vm.Tags.Items, "red") {
				f.Errorf("the VM has labels %v and tags %v", vm.Labels, vm.Tags.Items)
			}
		})
	})
	t.Run("delete", func(t *testing.T) {
		withFixture(t, func(f *fixture) {
			m := f.createRunning("ash")
			f.panicAfter.Store(new("instances.delete"))
			m.delete()
			f.run(5 * time.Second)
			requireReported(f, m)
			if m.status.Outcome != instance.Deleting {
				f.Errorf("the outcome is %d while the VM exists", m.status.Outcome)
			}
			f.run(2 * time.Minute)
			m.require(instance.Gone, "")
		})
	})
}

func TestEachDecisionIsLoggedOnce(t *testing.T) {
	withFixture(t, func(f *fixture) {
		decision := regexp.MustCompile(`"msg"="([^"]*)" "kind"="Machine" "machine"=\S*ash\S* "namespace"="own"} "vm"=`)
		requireLog := func(want ...string) {
			f.Helper()
			f.run(10 * time.Minute)
			var got []string
			lines := f.takeLog()
			for _, match := range decision.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
				got = append(got, match[1])
			}
			if !slices.Equal(got, want) || len(want) == 0 && len(lines) > 0 {
				f.Errorf("want %q, got:\n%s", want, strings.Join(lines, "\n"))
			}
		}
		f.google.Inject(emulator.Stockout(emulator.Match{MachineType: "e2-small"}))
		m := f.create("ash")
		m.Spec.Fallback = []infrav1.Fallback{{MachineType: "e2-medium"}}
		requireLog("Creating the VM", "The insert ended without a VM", "Creating the VM with a fallback", "Created the VM")
		m.wake()
		requireLog()
		m.Spec.Tags = []string{"red"}
		m.wake()
		requireLog("Updating the VM")
		m.delete()
		requireLog("Deleting the VM", "Deletion is complete")
	})
}

func TestALostVMIsNotPolled(t *testing.T) {
	for name, replaced := range map[string]bool{"deleted": false, "replaced": true} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				m := f.createRunning("ash")
				f.must(f.google.DeleteVM(project, zone, "ash"))
				if replaced {
					f.must(f.google.Seed(emulator.Foreign{Project: project, Zone: zone, Name: "ash"}))
				}
				f.run(2 * time.Minute)
				m.require(instance.Lost, condition.ReasonInstanceLost)

				before := f.google.Calls("").Total()
				m.wake()
				f.run(time.Hour)
				if calls := f.google.Calls("").Total() - before; calls > 0 {
					f.Errorf("%d calls in an hour", calls)
				}
				m.require(instance.Lost, condition.ReasonInstanceLost)
				m.delete()
				f.run(time.Minute)
				m.require(instance.Gone, "")
				if f.writes("instances.delete") > 0 {
					f.Error("another's VM was deleted")
				}
			})
		})
	}
}

func TestDeletionWaitsForARelabelledVM(t *testing.T) {
	setOwner := func(f *fixture, token string) {
		vm := f.google.Instance(project, zone, "ash")
		vm.Labels[records.OwnerLabel] = token
		if token == "" {
			delete(vm.Labels, records.OwnerLabel)
		}
		request := &compute.InstancesSetLabelsRequest{Labels: vm.Labels, LabelFingerprint: vm.LabelFingerprint}
		_, err := f.google.Compute(f).Instances.SetLabels(project, zone, "ash", request).Do()
		f.must(err)
	}
	for name, remedy := range map[string]func(*fixture, *machine){
		"label set back": func(f *fixture, m *machine) { setOwner(f, m.OwnRecord().Token) },
		"label removed":  func(f *fixture, _ *machine) { setOwner(f, "") },
		"VM deleted":     func(f *fixture, _ *machine) { f.must(f.google.DeleteVM(project, zone, "ash")) },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				m := f.createRunning("ash")
				setOwner(f, "someone-else")
				f.run(time.Minute)
				m.require(instance.Unknown, condition.ReasonInstanceConflict)

				m.delete()
				f.run(10 * time.Minute)
				m.require(instance.Deleting, condition.ReasonInstanceConflict, zone, "ash", m.OwnRecord().Token, "finalizer")
				if f.writes("instances.delete") > 0 {
					f.Fatal("the VM was deleted")
				}
				remedy(f, m)
				f.run(2 * time.Minute)
				m.require(instance.Gone, "")
				if vms := f.google.VMs(project); len(vms) > 0 {
					f.Errorf("left behind: %+v", vms)
				}
			})
		})
	}
}

func TestAVMWhoseSpecIsFarTooLargeIsAdoptedWithASmallRecord(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.must(f.google.Seed(emulator.Foreign{Project: project, Zone: zone, Name: "ash"}))
		m := f.create("ash")
		m.ProviderID = "gce://" + project + "/" + zone + "/ash"
		for i := range 12_000 {
			m.Spec.Metadata = append(m.Spec.Metadata, infrav1.MetadataItem{Key: fmt.Sprint("a-rather-long-metadata-key-", i)})
		}
		m.Findings = gcpprovider.Validate(m.Spec)
		f.run(time.Minute)
		m.require(instance.Exists, condition.ReasonRunning)
		if len(m.Record) > 64<<10 {
			f.Errorf("the record has %d bytes", len(m.Record))
		}
	})
}
