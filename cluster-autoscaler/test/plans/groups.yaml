version: v1
cloudGroups:
- {name: spot-large, max: 20, machineType: m6i.24xlarge, spot: true, price: 1.70, capacity: {cpu: 96, memory: 384Gi}}
- {name: spot-small, max: 40, machineType: m6i.12xlarge, spot: true, price: 0.85, capacity: {cpu: 48, memory: 192Gi}}
- {name: on-demand, max: 20, machineType: m6i.24xlarge, price: 4.608, capacity: {cpu: 96, memory: 384Gi}}
