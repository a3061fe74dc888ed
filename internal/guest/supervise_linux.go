package guest

import "errors"

func (j *jail) supervise() error {
	if j.plan.Supervised != nil {
		return errors.New("supervised calls are not supported")
	}
	return nil
}
