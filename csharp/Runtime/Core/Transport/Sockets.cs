using System;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;

namespace Tickwright.Transport
{
    /// <summary>What the TCP and UDP transports share. The runtime's tasks are polled, and never waited for.</summary>
    internal static class Sockets
    {
        public static Task<IPAddress[]> Resolve(string host)
        {
            try
            {
                return IPAddress.TryParse(host, out IPAddress? address)
                    ? Task.FromResult(new[] { address })
                    : Observed(Dns.GetHostAddressesAsync(host));
            }
            catch (Exception error) when (error is ArgumentException or SocketException)
            {
                return Task.FromException<IPAddress[]>(error);
            }
        }

        /// <summary>The result of a completed Resolve. It has at least one address.</summary>
        public static IPAddress[] AddressesOf(Task<IPAddress[]> lookup) =>
            lookup.IsCompletedSuccessfully && lookup.Result.Length > 0
                ? lookup.Result
                : throw new DisconnectedException(
                    "its name could not be looked up", lookup.Exception?.GetBaseException());

        /// <summary>Keeps the failure of a task that was abandoned from reaching the game's log.</summary>
        public static TTask Observed<TTask>(TTask task)
            where TTask : Task
        {
            const TaskContinuationOptions WhenFaulted =
                TaskContinuationOptions.OnlyOnFaulted | TaskContinuationOptions.ExecuteSynchronously;
            task.ContinueWith(failed => failed.Exception, default, WhenFaulted, TaskScheduler.Default);
            return task;
        }

        public static DisconnectedException Lost(SocketError error) =>
            new DisconnectedException($"the connection failed with {error}", new SocketException((int)error));
    }
}
