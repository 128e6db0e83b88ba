tasks:
  - name: newsletter
    plugin: EMAIL
    # A retry goes on where the last batch ended, so it sends nobody a second copy.
    retries: 5
    retryIntervalSeconds: 300
    config:
      from: The Shop <news@example.com>
      subject: News for {{ name }}
      text: |
        Hello {{ name }},
        we now deliver to {{ city | default: "your town" }}.
      html: <p>Hello {{ name }},</p><p>we now deliver to <b>{{ city | default:"your town" }}</b>.</p>
      recipients: { list: readers }
      batchSize: 500

schedules:
  - name: office-hours
    timeZone: Europe/Berlin
    recurrence: { type: daily, at: ['09:00', '14:00'], weekdays: [MO, TU, WE, TH, FR] }
    tasks: [{ task: newsletter }]
