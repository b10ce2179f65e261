---
controller_schedules:
  - name: Railyard watch
    description: Fails while a rank is dead or frozen, or nothing is served.
    organization: "{{ awx_organization }}"
    unified_job_template: Railyard status
    rrule: "DTSTART:20260101T000000Z RRULE:FREQ=MINUTELY;INTERVAL={{ awx_status_minutes }}"
    extra_data:
      railyard_heal: "{{ 'true' if awx_status_heals | bool else 'false' }}"
