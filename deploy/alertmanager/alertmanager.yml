# Alerts show at Alertmanager's own page until a receiver below is given somewhere to send them.
route:
  receiver: operations
  group_by: [alertname]
  routes:
    - matchers: ['device_id != ""']
      receiver: maintenance
      group_by: [alertname, site]
      repeat_interval: 24h
    - matchers: ['kind =~ "unit_near_limit|unit_below_limit|wears_fast|runs_hot"']
      receiver: maintenance
      group_by: [alertname, site]
      repeat_interval: 24h
    - matchers: ['kind = "model_outgrown"']
      receiver: operations
    - matchers: ['part_number != ""']
      receiver: purchasing
      repeat_interval: 96h

inhibit_rules:
  - source_matchers: ['kind = "threshold_crossed"']
    target_matchers: ['kind =~ "threshold_near|pc_p_collapse"']
    equal: [device_id]

receivers:
  - name: operations
  - name: maintenance
  - name: purchasing
