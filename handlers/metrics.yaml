# None of the frontend's: it would format each as a log line for every request. Workers insist on these.
dimensions: []
ts_metrics: {}
model_metrics:
  gauge:
    - {name: PredictionTime, unit: ms, dimensions: [ModelName, Level]}
