# The forms of the flags that flags.yaml knows only as text. A pattern may pass what the binary refuses, and never the reverse.
drain-priority-config:
  pattern: ^$|^[-+]?[0-9]+:[0-9]+\s*(,\s*[-+]?[0-9]+:[0-9]+\s*)*$
  advice: priority:seconds pairs with commas, such as 0:60,10000:20
feature-gates:
  pattern: ^(([^,=]+=\s*(?i:true|false|[tf01])\s*)?(,|$))*$
  advice: Name=true or Name=false, with commas
gpu-total:
  pattern: ^[^:]+:\+?[0-9]+:\+?[0-9]+$
  advice: type:min:max, such as nvidia-l4:0:16
interruption-condition: &condition
  pattern: ^[-\w./]+(=(?i:true|false|unknown))?$
  advice: one condition, such as KernelDeadlock or KernelReady=False, and repeat the flag for more
interruption-taint:
  pattern: ^[-\w./]+$
  advice: only the key of one taint, and repeat the flag for more
kube-api-content-type:
  pattern: ^application/(json|vnd\.kubernetes\.protobuf)$
  advice: application/vnd.kubernetes.protobuf or application/json
kubernetes:
  pattern: ^\S*$
  advice: the API server's URL, such as https://10.0.0.1:6443
repair-condition: *condition
spot-node-label:
  pattern: ^[-\w./]+=[-\w.]*$
  advice: one node label as key=value, and repeat the flag for more
vmodule:
  pattern: ^(([^,=]+=[-+]?[0-9]+)?(,|$))*$
  advice: pattern=level pairs with commas, such as loop=4
