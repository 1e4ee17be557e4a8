// Drives the ACK simulator with Alibaba Cloud's own SDK, and asserts on what the SDK makes of its answers.
// Usage: node client.js PORT. The key is made up, and the endpoint is always loopback.
const assert = require('node:assert/strict');
const CS = require('@alicloud/cs20151215');
const { $OpenApiUtil } = require('@alicloud/openapi-core');

/** @param {string} accessKeySecret */
function connect(accessKeySecret) {
  return new CS.default(new $OpenApiUtil.Config({
    accessKeyId: 'made-up-id', accessKeySecret, securityToken: 'made-up-token',
    endpoint: `127.0.0.1:${Number(process.argv[2])}`, protocol: 'http', regionId: 'cn-hangzhou',
    readTimeout: 60000, connectTimeout: 60000,
  }));
}

const client = connect('made-up-secret');

/**
 * @param {string} taskId
 * @param {string} state
 */
async function awaitState(taskId, state) {
  for (;;) {
    const { body } = await client.describeTaskInfo(taskId);
    if (body.state !== 'running') return assert.equal(body.state, state);
  }
}

/** @param {string} taskId */
const finish = (taskId) => awaitState(taskId, 'success');

/** @param {string} cluster */
async function upgradeControlPlane(cluster) {
  const before = (await client.describeClusterDetail(cluster)).body;
  const { body: [metadata] } = await client.describeKubernetesVersionMetadata(new CS.DescribeKubernetesVersionMetadataRequest({
    region: 'cn-hangzhou', clusterType: before.clusterType, kubernetesVersion: before.currentVersion, queryUpgradableVersion: true,
  }));
  assert.ok(metadata.upgradableVersions.includes(before.nextVersion));

  const { checkId } = (await client.runClusterCheck(cluster, new CS.RunClusterCheckRequest({ type: 'MasterUpgrade' }))).body;
  const { checks } = (await client.listClusterChecks(cluster, new CS.ListClusterChecksRequest({ type: 'MasterUpgrade' }))).body;
  assert.deepEqual(checks.map((check) => check.checkId), [checkId]);
  let check;
  do {
    check = (await client.getClusterCheck(cluster, checkId)).body;
  } while (!check.finishedAt);
  assert.equal(check.status, 'Succeeded');

  const request = new CS.UpgradeClusterRequest({ nextVersion: before.nextVersion, masterOnly: true });
  await finish((await client.upgradeCluster(cluster, request)).body.taskId);
  assert.equal((await client.describeClusterDetail(cluster)).body.currentVersion, before.nextVersion);
}

async function main() {
  const listed = await client.describeClustersForRegion('cn-hangzhou', new CS.DescribeClustersForRegionRequest({ name: 'payments' }));
  assert.deepEqual(listed.body.clusters.map((c) => c.name), ['payments-hangzhou']);
  const cluster = listed.body.clusters[0].clusterId;
  // Characters that the SDK sends raw and signs escaped.
  const odd = await client.describeClustersForRegion('cn-hangzhou', new CS.DescribeClustersForRegionRequest({ name: 'a b*~+(é)' }));
  assert.equal(odd.body.pageInfo.totalCount, 0);

  const created = await client.createClusterNodePool(cluster, new CS.CreateClusterNodePoolRequest({
    nodepoolInfo: { name: 'from-sdk' },
    management: {
      enable: true, autoUpgrade: false,
      autoRepairPolicy: { approvalRequired: true, restartNode: false, maxParallelRepairingNodes: '5', maxUnhealthyNodesThreshold: '20%' },
    },
    kubernetesConfig: { taints: [{ key: 'dedicated', value: 'sdk', effect: 'NoSchedule' }] },
    scalingGroup: {
      desiredSize: 3, instanceTypes: ['ecs.g8i.xlarge'], vswitchIds: ['vsw-1'], instanceChargeType: 'PostPaid',
      systemDiskCategory: 'cloud_essd',
      cpuOptions: { nestedVirtualization: 'enabled' }, dataDisks: [{ category: 'cloud_essd', size: 200, encrypted: 'true' }],
    },
  }));
  const pool = created.body.nodepoolId;
  const describe = async () => (await client.describeClusterNodePoolDetail(cluster, pool)).body;
  await finish(created.body.taskId);

  let now = await describe();
  assert.equal(now.nodepoolInfo.name, 'from-sdk');
  assert.equal(now.status.totalNodes, 3);
  assert.equal(now.management.autoVulFix, true, 'enable switches on what is not sent as false');
  assert.equal(now.management.autoRepairPolicy.approvalRequired, true);
  assert.equal(now.management.autoRepairPolicy.maxUnhealthyNodesThreshold, '20%');
  assert.equal(now.management.autoRepairPolicy.autoRepairPolicyId, 'r-repair-sys-comp-failure-without-reboots');
  assert.equal(now.scalingGroup.cpuOptions.nestedVirtualization, 'enabled');
  assert.equal(now.scalingGroup.dataDisks[0].encrypted, 'true');

  await finish((await client.modifyClusterNodePool(cluster, pool, new CS.ModifyClusterNodePoolRequest({
    kubernetesConfig: { labels: [{ key: 'tier', value: 'web' }] }, scalingGroup: { desiredSize: 12 },
  }))).body.taskId);
  now = await describe();
  assert.equal(now.kubernetesConfig.labels[0].value, 'web');
  assert.equal(now.kubernetesConfig.taints[0].key, 'dedicated');

  const { nodes, page } = (await client.describeClusterNodes(cluster, new CS.DescribeClusterNodesRequest({ nodepoolId: pool }))).body;
  assert.deepEqual([nodes.length, page.totalCount, nodes[0].nodeStatus], [10, 12, 'Ready']);
  await finish((await client.removeNodePoolNodes(cluster, pool, new CS.RemoveNodePoolNodesRequest({
    instanceIds: [nodes[0].instanceId, nodes[1].instanceId], drainNode: true, releaseNode: true,
  }))).body.taskId);
  assert.equal((await describe()).scalingGroup.desiredSize, 10);

  const upgrade = (await client.upgradeClusterNodepool(cluster, pool, new CS.UpgradeClusterNodepoolRequest({
    runtimeVersion: '2.1.4', rollingPolicy: { maxParallelism: 1, pausePolicy: 'EveryBatch' },
  }))).body.taskId;
  await awaitState(upgrade, 'paused');
  await client.resumeTask(upgrade);
  await awaitState(upgrade, 'paused');
  await client.cancelTask(upgrade);
  assert.match((await client.describeTaskInfo(upgrade)).body.state, /^cancel/);

  // The other calls that Watchbill makes, by the SDK's own paths and names.
  const { vulRecords } = (await client.describeNodePoolVuls(cluster, pool, new CS.DescribeNodePoolVulsRequest({}))).body;
  assert.deepEqual(vulRecords, []);
  const policy = (await client.listAutoRepairPolicies(cluster)).body.items[0];
  assert.equal(policy.rules[0].repairProcedure[2].intervention.inquiringLabel.value, 'inquiring');
  assert.ok((await client.listClusterAddonInstances(cluster)).body.addons.some((addon) => addon.name === 'ack-node-problem-detector'));
  assert.equal((await client.describeClusterDetail(cluster)).body.autoMode.enable, false);
  assert.equal((await client.describeClusterTasks(cluster, new CS.DescribeClusterTasksRequest({}))).body.tasks[0].taskId, upgrade);
  assert.equal((await client.describeClusterEvents(cluster, new CS.DescribeClusterEventsRequest({ taskId: upgrade }))).body.events[0].subject, pool);
  assert.match((await client.describeClusterUserKubeconfig(cluster, new CS.DescribeClusterUserKubeconfigRequest({ temporaryDurationMinutes: 15 }))).body.config, /kind: Config/);
  const versions = await client.describeKubernetesVersionMetadata(new CS.DescribeKubernetesVersionMetadataRequest({ region: 'cn-hangzhou', clusterType: 'ManagedKubernetes' }));
  assert.equal(versions.body[0].runtimes[0].name, 'containerd');
  await finish((await client.repairClusterNodePool(cluster, pool, new CS.RepairClusterNodePoolRequest({ nodes: [nodes[2].nodeName] }))).body.taskId);
  await finish((await client.fixNodePoolVuls(cluster, pool, new CS.FixNodePoolVulsRequest({ nodes: [nodes[2].nodeName] }))).body.taskId);
  await finish((await client.modifyNodePoolNodeConfig(cluster, pool, new CS.ModifyNodePoolNodeConfigRequest({ kubeletConfig: { maxPods: 64 } }))).body.taskId);
  assert.equal((await describe()).nodeConfig.kubeletConfiguration.maxPods, 64);

  await upgradeControlPlane(cluster);

  // The calls that only other clients make.
  await finish((await client.scaleClusterNodePool(cluster, pool, new CS.ScaleClusterNodePoolRequest({ count: 1 }))).body.taskId);
  const copy = new CS.CreateAutoRepairPolicyRequest({ name: 'copy', rules: [{ incidents: [{ name: 'RuntimeOffline', type: 'system' }] }] });
  assert.ok((await client.createAutoRepairPolicy(cluster, copy)).body.policyId);

  /** @param {boolean} force */
  const remove = (force) => client.deleteClusterNodepool(cluster, pool, new CS.DeleteClusterNodepoolRequest({ force }));
  await assert.rejects(remove(false), { statusCode: 400 });
  await finish((await remove(true)).body.taskId);
  await assert.rejects(describe(), { code: 'ErrorNodePoolNotFound' });
  await assert.rejects(connect('another-secret').describeClusterDetail(cluster), { code: 'SignatureDoesNotMatch' });
  console.log('done');
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
