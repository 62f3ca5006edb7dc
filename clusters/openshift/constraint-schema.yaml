# The fields of SecurityContextConstraints, after `security/v1` in openshift/api.
# A list holds the shape of its elements, and a name that ends in `?` may be null.
required:
  allowHostDirVolumePlugin: boolean
  allowHostIPC: boolean
  allowHostNetwork: boolean
  allowHostPID: boolean
  allowHostPorts: boolean
  allowPrivilegedContainer: boolean
  allowedCapabilities?: [string]
  defaultAddCapabilities?: [string]
  priority?: int32
  readOnlyRootFilesystem: boolean
  requiredDropCapabilities?: [string]
  volumes?: [string]
optional:
  apiVersion: string
  kind: string
  metadata: object
  allowPrivilegeEscalation?: boolean
  defaultAllowPrivilegeEscalation?: boolean
  allowedFlexVolumes?: [{driver: string}]
  allowedUnsafeSysctls?: [string]
  forbiddenSysctls?: [string]
  seccompProfiles?: [string]
  userNamespaceLevel: string
  runAsUser?: {type: string, uid: int64, uidRangeMin: int64, uidRangeMax: int64}
  seLinuxContext?: {type: string, seLinuxOptions: {user: string, role: string, type: string, level: string}}
  fsGroup?: {type: string, ranges: [{min: int64, max: int64}]}
  supplementalGroups?: {type: string, ranges: [{min: int64, max: int64}]}
  users?: [string]
  groups?: [string]
refinements:
  properties:
    allowedFlexVolumes: {items: {required: [driver]}}
    userNamespaceLevel: {enum: [AllowHostLevel, RequirePodLevel], default: AllowHostLevel}
