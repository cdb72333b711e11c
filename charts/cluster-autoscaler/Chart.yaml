apiVersion: v2
# Object names and selectors are made from this name, so it must stay upstream's.
name: cluster-autoscaler
description: Ladder, a cluster autoscaler that steps down to the next machine type when one is out of stock
type: application
version: 0.1.0
appVersion: v0.1.0
